title: LoRA+ in Transformers and PEFT
hypothesis: Adapters learn more for the same drift if B moves faster than A.
trainer:
  command: [python, train.py, --b-factor, 4]
# The trainer reads these. Temper does not hold it to them.
lr: 1e-3
steps: 300
lora: {rank: 8}
