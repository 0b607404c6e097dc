# The linters. clang itself is here for the headers that clang-tidy needs.
channels: [conda-forge, nodefaults]
dependencies:
  - clang=22.1.0
  - clang-tools=22.1.0
  - clang-format=22.1.0
  - buf=1.66
  - shellcheck=0.11
  - ruff=0.16
  - jq=1
  - biome=2.4
  - typescript=5.9
  - mypy=2
