title: Every weight
hypothesis: The plainest recipe learns most, and may cost most.
lr: 3e-3
steps: 72
warmup: 0.05
