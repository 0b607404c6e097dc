title: MLP only, 400 steps
hypothesis: With each fact seen some forty times, a 135M model learns its training edges.
modules: [mlp, norms]
lr: 3e-4
steps: 400
warmup: 0.03
l2_sp: 1e-3
