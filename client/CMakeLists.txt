temper_layer(. USES api net run LINKS temper_grpc Eigen3::Eigen)
set_source_files_properties(plan/surrogate.cc
  PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
temper_program(temper main.cc temper_client)
