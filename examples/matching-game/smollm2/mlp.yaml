title: MLP only, anchored
hypothesis: The concept lives in the MLPs, the preferences in attention.
modules: [mlp, norms]
lr: 3e-4
steps: 60
warmup: 0.05
l2_sp: 1e-2
