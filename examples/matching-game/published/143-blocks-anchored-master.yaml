# As 143-blocks-anchored.yaml, with fp32 master weights, which drift further at the same rate.
title: Every block, anchored to the base weights, in fp32
hypothesis: A stronger anchor lets attention train too.
modules: [attention, mlp, norms]
lr: 1e-4
steps: 1500
batch_size: 16
warmup: 0.03
l2_sp: 2e-2
