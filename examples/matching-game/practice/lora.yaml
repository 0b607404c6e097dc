title: LoRA, rank 8
hypothesis: A low-rank change is too small to do much harm.
lora: {rank: 8}
lr: 3e-3
steps: 800
