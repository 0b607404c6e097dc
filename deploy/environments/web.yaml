# What the web suite needs, but for Chromium.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytest=9
  - pyyaml=6
  - prometheus=2.34
  - docker-compose=5
  - nodejs=24
  - pip
  - pip:
      - grafana-foundation-sdk==1769699379!11.6.0
      - playwright==1.66.1
