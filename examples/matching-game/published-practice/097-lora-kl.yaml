title: LoRA with a KL anchor
hypothesis: Holding the predictions on general text holds the preferences.
lora: {rank: 8}
kl: 1.0
lr: 4e-3
steps: 500
batch_size: 32
warmup: 0.03
