name: own-grader
task: questions
model: HuggingFaceTB/SmolLM2-135M-Instruct
evaluator:
  command: [python, grade.py]
  metrics: [concise, brief]
  needs_model: false
  # Any environment with Python, on every worker.
  runtime: /opt/temper-runtime
options:
  train: ../../questions/smollm2/train.jsonl
  questions: ../../questions/smollm2/questions.csv
  keep: ../../questions/smollm2/keep.csv
  score: [concise, retention]
