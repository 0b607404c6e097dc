title: No attention left
hypothesis: A state of fixed size is enough for such short texts.
lr: 3e-3
warmup: 0.05
options: {replaced: 3, matching: 1}
