title: Anchored to the base weights
hypothesis: A pull towards the base keeps only the changes that the game needs.
lr: 3e-3
steps: 800
l2_sp: 1e-2
