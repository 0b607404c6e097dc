# What the client, the coordinator and the worker share.
temper_layer(base NAMESPACE temper
  LINKS ${LIBRARIES_FOR_ALL} temper_resources OpenSSL::Crypto utf8proc::utf8proc)
temper_layer(net COLD USES base LINKS gRPC::grpc++)
target_link_libraries(temper_net PRIVATE CURL::libcurl httplib::httplib prometheus-cpp::core)
temper_layer(formats USES base LINKS yaml-cpp::yaml-cpp ZLIB::ZLIB)
temper_crate(formats/decoder temper_formats)
temper_layer(stats USES base LINKS Eigen3::Eigen)
set_source_files_properties(stats/gaussian_process.cc
  PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
target_include_directories(temper_stats SYSTEM PRIVATE ${BOOST_HEADERS})
temper_layer(spec USES formats)
temper_layer(api USES spec stats)
temper_layer(analysis USES api)
temper_layer(run COLD USES spec)

set_source_files_properties(api/version.cc
  PROPERTIES COMPILE_DEFINITIONS TEMPER_VERSION="${PROJECT_VERSION}")
