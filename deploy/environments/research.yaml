# What the research suite and `./run bench planner` need.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytest=9
  - git=2
  - jsonschema=4
  - optuna=4.8
  - pyyaml=6
  - pip
  - pip:
      - mcp==2.4.1
