temper_library(temper_daemon FOLDERS daemon LINKS temper_common temper_grpc)
temper_program(temper-worker daemon/main.cc temper_daemon)
add_executable(temper-keeper keeper/main.cc)
target_link_libraries(temper-keeper PRIVATE temper_options)

find_program(BWRAP bwrap REQUIRED)
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK ${BWRAP} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/temper-bwrap SYMBOLIC)

# Everything below is the runner's. No other program links libtorch.
find_program(CARGO cargo REQUIRED)
# This launcher forks on one machine and, unlike the default, opens no port.
find_program(MPIEXEC mpiexec.gforker REQUIRED)
find_library(MPI_LIBRARY mpi REQUIRED)
# libtorch's own CMake package would demand a CUDA compiler, and there is no
# kernel here to compile.
find_library(TORCH_CPU_LIBRARY torch_cpu REQUIRED)
find_library(C10_LIBRARY c10 REQUIRED)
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
target_link_libraries(temper_kernels PUBLIC temper_options -fopenmp)

temper_library(temper_runner FOLDERS model practice runner sandbox score tasks text train
  LINKS CLI11::CLI11 temper_common temper_kernels ${binding} ${MPI_LIBRARY} ${CMAKE_DL_LIBS}
        Eigen3::Eigen ${TORCH_CPU_LIBRARY} ${C10_LIBRARY}
  HEAVY <ATen/core/Tensor.h> <ATen/core/grad_mode.h>)
target_sources(temper_runner PRIVATE ${binding})
if(TEMPER_CUDA)
  list(APPEND CMAKE_PREFIX_PATH ${CMAKE_PREFIX_PATH}/targets/x86_64-linux)
  find_path(CUDA_HEADERS cuda_runtime_api.h REQUIRED)
  foreach(name torch_cuda c10_cuda cudart nccl)
    find_library(${name}_LIBRARY ${name} REQUIRED)
  endforeach()
  add_library(temper_cuda OBJECT device/cuda.cc)
  target_include_directories(temper_cuda SYSTEM PRIVATE ${CUDA_HEADERS})
  target_link_libraries(temper_cuda PRIVATE temper_common)
  target_sources(temper_runner PRIVATE $<TARGET_OBJECTS:temper_cuda>)
  # torch_cuda registers its kernels as it loads; no symbol of it is named.
  target_link_libraries(temper_runner PUBLIC
    "-Wl,--push-state,--no-as-needed,${torch_cuda_LIBRARY},--pop-state"
    ${c10_cuda_LIBRARY} ${cudart_LIBRARY} ${nccl_LIBRARY})
else()
  target_sources(temper_runner PRIVATE device/no_cuda.cc)
endif()
temper_program(temper-runner runner/main.cc temper_runner)

# `temper run --ranks N` looks for the launcher beside the runner.
file(CREATE_LINK ${MPIEXEC} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/temper-mpiexec SYMBOLIC)
