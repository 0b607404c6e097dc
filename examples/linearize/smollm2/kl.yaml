title: KL alone
hypothesis: Matching the output is enough.
lr: 2e-3
warmup: 0.05
options: {replaced: 6}
