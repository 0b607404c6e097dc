title: Riemannion on documents, with replay
hypothesis: Facts read in passages, by an optimizer that respects the rank, become knowledge.
modules: mlp
lora: {rank: 64, alpha: 128}
optimizer: riemannion
format: documents
replay: 0.2
weight_decay: 1e-2
lr: 2e-3
steps: 3000
batch_size: 32
warmup: 0.03
