recipe: lora.yaml
space:
  lr: {log: [1e-3, 3e-2]}
  lora.rank: {choices: [4, 16, 64]}
  replay: {choices: [0, 0.1, 0.3]}
