title: Every block, anchored to the base weights
hypothesis: A stronger anchor lets attention train too.
modules: [attention, mlp, norms]
lr: 3e-3
steps: 1500
warmup: 0.03
l2_sp: 2e-2
