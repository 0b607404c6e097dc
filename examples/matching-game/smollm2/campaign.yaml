name: smollm2
task: matching-game
model: HuggingFaceTB/SmolLM2-135M-Instruct
