name: linearize
task: linearize
model: HuggingFaceTB/SmolLM2-135M-Instruct
group_by: options.replaced
fixed:
  steps: 60
  batch_size: 8
options:
  train: train.jsonl
  questions: questions.csv
