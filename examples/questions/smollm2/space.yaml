recipe: lora.yaml
space:
  lr: {log: [1e-4, 5e-3]}
  lora.rank: {choices: [4, 16, 64]}
  replay: {choices: [0, 0.1, 0.3]}
  kl: {choices: [0, 1, 4]}
