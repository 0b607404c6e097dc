title: S3 baseline
steps: 8000
options: {group: s3, beta_max: 1, factors: 2}
