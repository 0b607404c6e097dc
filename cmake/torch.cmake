# Defines temper_torch and, for GPUs, temper_torch_cuda: the environment's
# libtorch, or else the PyTorch of the Python in TEMPER_TORCH_PYTHON.
#
# libtorch's own CMake package would demand a CUDA compiler, which our kernels
# do not need: NVRTC compiles them as the runner starts.
set(TEMPER_TORCH_PYTHON "" CACHE FILEPATH "Build the runner for this Python's PyTorch")
set(TEMPER_CCCL "" CACHE PATH "For that build, an environment with the headers of CUDA's CCCL")
add_library(temper_torch INTERFACE)

if(TEMPER_TORCH_PYTHON)
  execute_process(COMMAND ${TEMPER_TORCH_PYTHON} ${PROJECT_SOURCE_DIR}/scripts/describe_torch.py
    OUTPUT_VARIABLE found COMMAND_ERROR_IS_FATAL ANY)
  foreach(key include torch_libraries cuda_includes cuda_libraries)
    string(JSON ${key} GET "${found}" ${key})
  endforeach()
  # PyTorch's folder also has another protobuf's headers, so it goes last. Only
  # torch's own go first, where they hide those of the environment's libtorch.
  set(own_headers ${PROJECT_BINARY_DIR}/torch-headers)
  file(MAKE_DIRECTORY ${own_headers})
  foreach(name ATen c10 caffe2 torch)
    file(CREATE_LINK ${include}/${name} ${own_headers}/${name} SYMBOLIC)
  endforeach()
  include_directories(BEFORE SYSTEM ${own_headers})
  target_compile_options(temper_torch INTERFACE -idirafter${include})
  if(NOT cuda_libraries)
    set(TEMPER_CUDA OFF)
  else()
    set(TEMPER_CUDA ON)
    find_path(cccl_headers nv/target REQUIRED HINTS ${cuda_includes}
      ${TEMPER_CCCL}/targets/x86_64-linux/include PATH_SUFFIXES cccl)
    list(APPEND cuda_includes ${cccl_headers})
  endif()
else()
  foreach(name torch_cpu c10)
    find_library(${name}_LIBRARY ${name} REQUIRED)
    list(APPEND torch_libraries ${${name}_LIBRARY})
  endforeach()
  list(APPEND torch_libraries -fopenmp)
  find_path(include ATen/ATen.h REQUIRED)
  if(TEMPER_CUDA)
    list(APPEND CMAKE_PREFIX_PATH ${CMAKE_PREFIX_PATH}/targets/x86_64-linux)
    find_path(cuda_includes cuda_runtime_api.h REQUIRED)
    foreach(name torch_cuda c10_cuda cudart nvrtc)
      find_library(${name}_LIBRARY ${name} REQUIRED)
      list(APPEND cuda_libraries ${${name}_LIBRARY})
    endforeach()
  endif()
endif()
target_link_libraries(temper_torch INTERFACE ${torch_libraries})

if(TEMPER_CUDA)
  add_library(temper_torch_cuda INTERFACE)
  # NCCL's process group includes libtorch's C++ API, which has a folder of its own.
  list(APPEND cuda_includes ${include}/torch/csrc/api/include)
  list(TRANSFORM cuda_includes PREPEND -idirafter)
  target_compile_options(temper_torch_cuda INTERFACE ${cuda_includes})
  target_compile_definitions(temper_torch_cuda INTERFACE USE_C10D_NCCL)
  target_link_libraries(temper_torch_cuda INTERFACE temper_torch ${cuda_libraries})
endif()
