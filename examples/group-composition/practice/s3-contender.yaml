title: "S3: steps that can reflect"
lr: 3e-3
batch_size: 128
options: {group: s3, beta_max: 2}
