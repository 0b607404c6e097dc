title: LoRA on the MLPs, with replay
hypothesis: Rehearsing its own replies keeps a model what it was.
modules: mlp
lora: {rank: 24, dropout: 0.05}
replay: 0.3
lr: 3e-3
steps: 400
batch_size: 32
