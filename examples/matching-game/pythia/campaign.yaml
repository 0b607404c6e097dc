name: pythia
model: EleutherAI/pythia-70m
options:
  train_share: 0.4
  # Every other edge is tested, so that both kinds have enough.
  test_share: 0.6
  score: [test_acc]
