title: Memory
lr: 5e-3
warmup: 0.05
options: {memory: on}
