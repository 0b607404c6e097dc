title: LoRA under Muon, with a KL anchor
hypothesis: Orthogonal updates reach the rare directions that the groups need.
lora: {rank: 32, alpha: 64}
optimizer: muon
kl: 1.0
lr: 1.5e-3
steps: 500
batch_size: 32
warmup: 0.03
