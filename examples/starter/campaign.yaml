name: first-search
goal: Teach the matching game without costing the model its preferences.
model: practice   # or a hub name, or a folder
# gpus: 1
# deadline: 8h
ideas:
  l2-sp: Pull the weights back towards where they started.
  fewer weights: Train only the MLPs, or only adapters.
  rehearse: Mix in the base model's own replies, or penalise drifting from them.
