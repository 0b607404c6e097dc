# After Sam Larson's matrix-states study.
name: published-groups
task: group-composition
group_by: options.group
replicate_share: 0
fixed: {lr: 3e-4, batch_size: 256, schedule: constant}
