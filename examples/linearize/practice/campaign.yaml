name: linearize
task: linearize
model: practice
group_by: options.replaced
fixed:
  steps: 300
options:
  train: train.jsonl
  questions: questions.csv
