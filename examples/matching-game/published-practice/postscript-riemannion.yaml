title: Riemannion on documents, with replay
hypothesis: Facts read in passages, by an optimizer that respects the rank, become knowledge.
modules: mlp
lora: {rank: 16}
optimizer: riemannion
format: documents
replay: 0.2
weight_decay: 1e-2
lr: 1e-2
steps: 600
batch_size: 32
warmup: 0.03
