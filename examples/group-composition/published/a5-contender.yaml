title: A5 contender
steps: 20000
options: {group: a5, beta_max: 2, factors: 2}
