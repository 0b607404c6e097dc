title: S5 baseline
steps: 8000
options: {group: s5, beta_max: 1, factors: 4}
