# What the cluster suite needs, but for Slurm.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytest=9
  - pyyaml=6
  - etcd=3.4
  - kubernetes-server=1.34
  - kubernetes-client=1.34
  - kubernetes-helm=4
  - openssl=3
  - openssh=10
