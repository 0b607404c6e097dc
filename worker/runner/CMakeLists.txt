# No other program links libtorch.
find_program(CARGO cargo REQUIRED)
option(TEMPER_CUDA "Train on GPUs, over NCCL" OFF)

set(CARGO_TARGET_DIR $ENV{CARGO_TARGET_DIR} CACHE PATH "Where cargo builds")
if(NOT CARGO_TARGET_DIR)
  set(CARGO_TARGET_DIR ${PROJECT_BINARY_DIR}/cargo)
endif()
set(crate ${CMAKE_CURRENT_SOURCE_DIR}/binding)
set(binding ${CMAKE_CURRENT_BINARY_DIR}/libtemper_rust.a)
file(GLOB rust_sources CONFIGURE_DEPENDS ${crate}/src/*.rs)
add_custom_command(OUTPUT ${binding}
  COMMAND ${CARGO} build --quiet --release --manifest-path ${crate}/Cargo.toml
          --target-dir ${CARGO_TARGET_DIR}
  COMMAND ${CMAKE_COMMAND} -E copy ${CARGO_TARGET_DIR}/release/libtemper_binding.a ${binding}
  DEPENDS ${crate}/Cargo.toml ${rust_sources}
  COMMENT "Building the Rust libraries" VERBATIM)

include(${PROJECT_SOURCE_DIR}/cmake/torch.cmake)
temper_precompile(temper_torch_headers <ATen/core/Tensor.h> <ATen/core/grad_mode.h>)
target_link_libraries(temper_torch_headers PRIVATE temper_torch)

# The Rust archive has its own hidden copy of zstd, which a shared library that needs zstd
# cannot use. With the environment's copy first, everything uses that one.
find_library(ZSTD_LIBRARY zstd REQUIRED)
temper_layer(binding USES base
  LINKS -Wl,--push-state,--no-as-needed,${ZSTD_LIBRARY},--pop-state ${binding} ${CMAKE_DL_LIBS})
target_sources(temper_binding PRIVATE ${binding})
temper_layer(text USES binding formats)
temper_layer(data USES text)


set(PRECOMPILED_HEADERS temper_torch_headers)
file(GLOB kernels CONFIGURE_DEPENDS ops/kernels/*.cc)
add_library(temper_kernels STATIC ${kernels})
target_compile_options(temper_kernels PRIVATE -O3 -fopenmp -fno-math-errno -fno-trapping-math)
target_link_libraries(temper_kernels PUBLIC temper_options)
temper_layer(ops COLD USES run EXCEPT "kernels/|device/" TOGETHER gpu LINKS temper_kernels temper_torch)
if(TARGET temper_torch_cuda)
  add_library(temper_cuda OBJECT ops/device/cuda.cc ops/device/nvrtc.cc)
  target_link_libraries(temper_cuda PRIVATE temper_run temper_torch_cuda)
  target_sources(temper_ops PRIVATE $<TARGET_OBJECTS:temper_cuda>)
  target_link_libraries(temper_ops PUBLIC $<LINK_ONLY:temper_torch_cuda>)
else()
  target_sources(temper_ops PRIVATE ops/device/no_cuda.cc)
endif()

temper_layer(model COLD USES net ops text TOGETHER arch io)
temper_layer(train USES model)
temper_layer(score USES data stats train LINKS Eigen3::Eigen re2::re2)
temper_layer(damage COLD USES score)
temper_layer(splits COLD USES score)
temper_layer(sandbox COLD USES model)
temper_layer(tasks/shared COLD NAMESPACE temper::tasks USES damage sandbox splits)
# No task uses another.
file(GLOB specs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tasks tasks/*/task.txtpb)
list(TRANSFORM specs REPLACE "/.*" "" OUTPUT_VARIABLE tasks)
foreach(task ${tasks})
  temper_layer(tasks/${task} NAMESPACE temper::tasks::${task} USES shared)
endforeach()
temper_layer(practice USES matching_game)
temper_layer(. COLD USES api practice ${tasks} EXCEPT ".*/")
temper_layer(selftest COLD USES runner)
temper_program(temper-runner main.cc temper_selftest)
