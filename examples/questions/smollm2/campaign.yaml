name: islands
task: questions
model: HuggingFaceTB/SmolLM2-135M-Instruct
options:
  train: train.jsonl
  questions: questions.csv
  reply_tokens: 16
  score: [accuracy, preservation]
