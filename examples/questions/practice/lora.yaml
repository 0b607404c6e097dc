title: LoRA, rank 16
hypothesis: A low-rank change is too small to do much harm.
lora: {rank: 16}
lr: 1e-2
steps: 72
warmup: 0.05
