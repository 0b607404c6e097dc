temper_library(temper_daemon FOLDERS daemon LINKS temper_common temper_grpc)
temper_program(temper-worker daemon/main.cc temper_daemon)

# Everything below is the runner's. No other program links libtorch.
find_program(CARGO cargo REQUIRED)
# This launcher forks on one machine and, unlike the default, opens no port.
find_program(MPIEXEC mpiexec.gforker REQUIRED)
find_library(MPI_LIBRARY mpi REQUIRED)
find_package(Torch CONFIG REQUIRED)

set(CARGO_TARGET_DIR $ENV{CARGO_TARGET_DIR} CACHE PATH "Where cargo builds")
if(NOT CARGO_TARGET_DIR)
  set(CARGO_TARGET_DIR ${PROJECT_BINARY_DIR}/cargo)
endif()
set(crate ${CMAKE_CURRENT_SOURCE_DIR}/text/binding)
set(binding ${CMAKE_CURRENT_BINARY_DIR}/libtemper_text.a)
add_custom_command(OUTPUT ${binding}
  COMMAND ${CARGO} build --quiet --release --manifest-path ${crate}/Cargo.toml
          --target-dir ${CARGO_TARGET_DIR}
  COMMAND ${CMAKE_COMMAND} -E copy ${CARGO_TARGET_DIR}/release/libtemper_text.a ${binding}
  DEPENDS ${crate}/Cargo.toml ${crate}/src/lib.rs
  COMMENT "Building the tokenizer binding" VERBATIM)

temper_library(temper_runner FOLDERS model practice runner score tasks text train
  LINKS CLI11::CLI11 temper_common ${binding} ${MPI_LIBRARY} ${CMAKE_DL_LIBS} CURL::libcurl
        Eigen3::Eigen torch)
target_sources(temper_runner PRIVATE ${binding})
temper_program(temper-runner runner/main.cc temper_runner)

# `temper run --ranks N` looks for the launcher beside the runner.
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK ${MPIEXEC} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/temper-mpiexec SYMBOLIC)
