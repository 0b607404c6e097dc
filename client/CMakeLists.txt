temper_layer(. USES analysis net run LINKS temper_grpc Eigen3::Eigen re2::re2)
temper_program(temper main.cc temper_client)
