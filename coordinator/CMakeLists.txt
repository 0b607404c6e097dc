temper_layer(. USES analysis net run
  PARTS ranking state schedule store view service git launch web
  TOGETHER git launch store view web
  LINKS temper_grpc gRPC::grpc++_reflection Eigen3::Eigen RocksDB::rocksdb-shared)
set_source_files_properties(ranking/mixed_model.cc ranking/standing.cc
  PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
temper_program(temper-coordinator main.cc temper_coordinator)
