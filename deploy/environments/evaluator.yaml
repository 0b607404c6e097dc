# A runtime for the example evaluators, on a CPU. Two benchmarks use it too.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytorch=2.10=cpu_mkl*
  - transformers=5.17
  - peft=0.18
  - pip
  - pip:
      - lm-eval==0.4.13
