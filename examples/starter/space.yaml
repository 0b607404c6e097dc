recipe: recipe.yaml
space:
  lr: {log: [3e-4, 2e-2]}
  l2_sp: {log: [1e-4, 1e-1]}
  method:
    variants:
      whole: {}
      mlp: {modules: [mlp, norms]}
      lora: {lora: {rank: 8}}
  lora.rank: {choices: [4, 16], when: {method: lora}}
