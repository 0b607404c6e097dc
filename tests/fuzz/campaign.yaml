name: every-key
task: matching-game
model: practice
gpus: 4
deadline: 2030-01-31T18:00Z
time_limit: 1h 30m
quota: {prs: 20, hours: 2.5}
replicate_share: 0.2
finalists: 3
sealed_runs: 5
options: {categories: 6, train_share: 0.6, score: [test_acc, retention]}
fixed: {steps: 100, lora: {rank: 8}, layers: 0-3}
group_by: lora.rank
