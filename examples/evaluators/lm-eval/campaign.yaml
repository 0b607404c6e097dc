name: harness
task: questions
model: HuggingFaceTB/SmolLM2-135M-Instruct
evaluator:
  command: [python, harness.py]
  metrics: [harness_acc]
  # A conda environment like deploy/environments/evaluator.yaml, on every worker.
  runtime: /opt/temper-runtime
options:
  train: ../../questions/smollm2/train.jsonl
  questions: ../../questions/smollm2/questions.csv
  keep: ../../questions/smollm2/keep.csv
  score: [harness_acc, retention]
