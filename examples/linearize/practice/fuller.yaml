title: KL, matching and LoRA
hypothesis: Matching each layer, and letting later MLPs adapt, closes the gap.
lr: 3e-3
warmup: 0.05
lora: {rank: 8}
modules: [mlp]
options: {replaced: 1, matching: 1}
