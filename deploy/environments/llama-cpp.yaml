# The same benchmark's peer for generation. It needs another MKL than PyTorch does.
channels: [conda-forge, nodefaults]
dependencies:
  - llama.cpp=9222=cpu*
