title: A6 baseline
steps: 40000
options: {group: a6, beta_max: 1, factors: 4}
