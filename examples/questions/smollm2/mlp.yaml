title: MLPs, with a KL anchor
hypothesis: Facts live in the MLPs, and matching the base model on general chats keeps the rest.
modules: [mlp]
lora: {rank: 16}
lr: 2e-3
steps: 72
warmup: 0.05
kl: {weight: 4, direction: forward, max_tokens: 24}
