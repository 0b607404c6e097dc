title: Anchored
hypothesis: A pull towards the base weights keeps what the game does not need to change.
idea: l2-sp
lr: 3e-3
steps: 400
l2_sp: 1e-2
