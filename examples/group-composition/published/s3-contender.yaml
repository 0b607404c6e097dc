title: S3 contender
steps: 8000
options: {group: s3, beta_max: 2, factors: 2}
