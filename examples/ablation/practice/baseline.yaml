title: Plain decoder
lr: 5e-3
warmup: 0.05
