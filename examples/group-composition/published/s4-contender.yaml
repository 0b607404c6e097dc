title: S4 contender
steps: 20000
options: {group: s4, beta_max: 2, factors: 2}
