title: Latent reasoning
lr: 5e-3
warmup: 0.05
options: {latent: on}
