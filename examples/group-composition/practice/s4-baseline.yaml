title: "S4: steps that only erase"
lr: 3e-3
batch_size: 128
options: {group: s4, beta_max: 1}
