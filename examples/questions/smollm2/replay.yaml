title: LoRA with replay
hypothesis: Rehearsing its own replies keeps the model as it was.
lora: {rank: 16}
lr: 2e-3
steps: 72
warmup: 0.05
replay: {share: 0.25, max_tokens: 32}
