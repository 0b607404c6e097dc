title: Mixture-of-Depths
lr: 5e-3
warmup: 0.05
options: {routing: on}
