# The Python that `./run test bundle` makes its virtual environment from.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
