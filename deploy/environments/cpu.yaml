# Everything that builds and runs Temper on a CPU.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx_linux-64=14
  - cmake=4
  - ninja=1
  - ccache=4
  - rust=1.96
  - libgrpc=1.80
  - libprotobuf=6.33
  - libabseil=20260107
  - rocksdb=11.8
  - libtorch=2.10.0=cpu_mkl*
  - yaml-cpp=0.8
  - nlohmann_json=3.12
  - cli11=2.7
  - cpp-httplib=0.43
  - eigen=5
  - libboost-headers=1.90
  - prometheus-cpp=1.3
  - libcurl=8
  - libutf8proc=2.11
  - openssl=3
  - zlib=1
  - bubblewrap=0.11
  - patchelf=0.19
  - gtest=1.17
  - gmock=1.17
