title: MLP only, anchored to the base weights
hypothesis: The concept lives in the MLPs, the preferences in attention.
modules: [mlp, norms]
lr: 1e-4
steps: 1000
batch_size: 16
warmup: 0.03
l2_sp: 1e-2
precision: bf16
