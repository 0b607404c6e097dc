temper_layer(daemon COLD USES api net run LINKS temper_grpc)
temper_program(temper-worker daemon/main.cc temper_daemon)
temper_program(temper-keeper keeper/main.cc temper_options)

find_program(BWRAP bwrap REQUIRED)
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK ${BWRAP} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/temper-bwrap SYMBOLIC)

add_subdirectory(runner)
