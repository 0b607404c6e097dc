# A runtime for recipes that bring their own code, on a CPU: what the example
# trainer needs.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytorch=2.10=cpu_mkl*
  - transformers=5.17
  - peft=0.18
