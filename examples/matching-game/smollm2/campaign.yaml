name: smollm2
task: matching-game
model: HuggingFaceTB/SmolLM2-135M-Instruct
options:
  # SmolLM2's preferences are too weak for retention to measure.
  score: [test_acc, preservation]
