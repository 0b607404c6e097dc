title: S5 contender
steps: 8000
options: {group: s5, beta_max: 2, factors: 4}
