# The Python that `./run test python` makes its virtual environment from: the
# oldest that the package supports. pip needs git to install from a git URL.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.10
  - git=2
  - openssl=3
