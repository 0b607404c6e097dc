name: own-trainers
trainers:
  # A conda environment like deploy/environments/trainer.yaml, on every worker.
  runtime: /opt/temper-runtime
  time_limit: 10m
