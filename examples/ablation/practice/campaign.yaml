name: ablation
task: ablation
fixed: {steps: 400, batch_size: 16}
