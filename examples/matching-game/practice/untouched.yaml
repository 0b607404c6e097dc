title: Untouched
hypothesis: With no training, accuracy is at chance and nothing is lost.
steps: 0
