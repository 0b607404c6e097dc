# temper_proto holds the messages. temper_grpc adds the services, so that the
# runner need not link gRPC.
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/temper/v1/*.proto)
foreach(proto ${protos})
  get_filename_component(name ${proto} NAME_WE)
  set(stem ${GENERATED}/temper/v1/${name})
  set(outputs ${stem}.pb.cc ${stem}.pb.h)
  set(plugin)
  list(APPEND message_sources ${stem}.pb.cc)
  if(name MATCHES "_service$")
    list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
    list(APPEND service_sources ${stem}.grpc.pb.cc)
    set(plugin --grpc_out=${GENERATED}
        --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  add_custom_command(OUTPUT ${outputs} DEPENDS ${protos}
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --cpp_out=${GENERATED}
            ${plugin} ${proto}
    COMMENT "Compiling ${name}.proto" VERBATIM)
endforeach()
add_custom_target(generated DEPENDS ${message_sources} ${service_sources})

add_library(temper_proto STATIC ${message_sources})
target_include_directories(temper_proto SYSTEM PUBLIC ${GENERATED})
target_link_libraries(temper_proto PUBLIC protobuf::libprotobuf)
add_dependencies(temper_proto generated)

add_library(temper_grpc STATIC ${service_sources})
target_link_libraries(temper_grpc PUBLIC temper_proto gRPC::grpc++)
target_compile_options(temper_grpc PRIVATE ${COLD_OPTIONS})
