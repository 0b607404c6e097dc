title: KL alone
hypothesis: Matching the output is enough.
lr: 3e-3
warmup: 0.05
options: {replaced: 1}
