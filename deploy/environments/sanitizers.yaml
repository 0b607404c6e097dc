# A compiler with the sanitizers and libFuzzer.
channels: [conda-forge, nodefaults]
dependencies:
  - clangxx=22.1.0
  - compiler-rt=22.1.0
