title: A5 baseline
steps: 20000
options: {group: a5, beta_max: 1, factors: 2}
