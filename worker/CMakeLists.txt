temper_library(temper_daemon FOLDERS daemon LINKS temper_common temper_grpc)
temper_program(temper-worker daemon/main.cc temper_daemon)
add_executable(temper-keeper keeper/main.cc)
target_link_libraries(temper-keeper PRIVATE temper_options)

find_program(BWRAP bwrap REQUIRED)
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK ${BWRAP} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/temper-bwrap SYMBOLIC)

# Everything below is the runner's. No other program links libtorch.
find_program(CARGO cargo REQUIRED)
option(TEMPER_CUDA "Train on GPUs, over NCCL" OFF)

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

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cc)
add_library(temper_kernels STATIC ${kernels})
target_compile_options(temper_kernels PRIVATE -O3 -fopenmp -fno-math-errno -fno-trapping-math)
target_link_libraries(temper_kernels PUBLIC temper_options)

include(${PROJECT_SOURCE_DIR}/cmake/torch.cmake)
temper_library(temper_runner
  FOLDERS model ops practice ranks runner sandbox score selftest tasks text train
  LINKS CLI11::CLI11 temper_common temper_kernels ${binding} ${CMAKE_DL_LIBS} Eigen3::Eigen
        temper_torch
  HEAVY <ATen/core/Tensor.h> <ATen/core/grad_mode.h>)
target_sources(temper_runner PRIVATE ${binding})
if(TARGET temper_torch_cuda)
  add_library(temper_cuda OBJECT device/cuda.cc)
  target_link_libraries(temper_cuda PRIVATE temper_common temper_torch_cuda)
  target_sources(temper_runner PRIVATE $<TARGET_OBJECTS:temper_cuda>)
  target_link_libraries(temper_runner PUBLIC $<LINK_ONLY:temper_torch_cuda>)
else()
  target_sources(temper_runner PRIVATE device/no_cuda.cc)
endif()
temper_program(temper-runner runner/main.cc temper_runner)
