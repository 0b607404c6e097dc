temper_layer(. COLD USES analysis net run TOGETHER agent plan render report
  LINKS temper_grpc Eigen3::Eigen re2::re2)
temper_program(temper main.cc temper_client)
