title: LoRA, rank 16
hypothesis: Only the test edges that two training edges chain to are learned.
lora: {rank: 16}
lr: 1e-3
steps: 1600
batch_size: 32
warmup: 0.02
eval_at: [200, 400, 800]
