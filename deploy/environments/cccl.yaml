# CUDA's headers include <nv/target>, which pip's PyTorch does not bring along.
channels: [conda-forge, nodefaults]
dependencies:
  - cuda-cccl_linux-64=13.0
