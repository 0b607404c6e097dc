# What ./run bench engine races: Transformers, PEFT and TRL.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytorch=2.10=cpu_mkl*
  - transformers=5.17
  - peft=0.18
  - pip
  - pip:
      - trl==1.21.0
      - gguf==0.19.0
