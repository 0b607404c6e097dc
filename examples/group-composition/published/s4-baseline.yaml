title: S4 baseline
steps: 20000
options: {group: s4, beta_max: 1, factors: 2}
