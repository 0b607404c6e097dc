title: A6 contender
steps: 40000
options: {group: a6, beta_max: 2, factors: 4}
