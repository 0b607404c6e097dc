# The peer of `./run bench fleet`.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
  - pip:
      - ray[tune]==2.*
