title: LoRA, rank 16
hypothesis: A low-rank change is too small to do much harm.
lora: {rank: 16}
lr: 2e-3
steps: 72
warmup: 0.05
