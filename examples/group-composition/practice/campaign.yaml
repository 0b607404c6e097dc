name: groups
task: group-composition
group_by: options.group
finalists: 2
sealed_runs: 8
fixed: {steps: 2000}
