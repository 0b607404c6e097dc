title: Every block, anchored to the base weights
hypothesis: A stronger anchor lets attention train too.
modules: [attention, mlp, norms]
lr: 1e-4
steps: 1500
batch_size: 16
warmup: 0.03
l2_sp: 2e-2
precision: bf16
