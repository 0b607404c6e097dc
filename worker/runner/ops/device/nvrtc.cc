// Compiles kernels/gpu_kernels.h when it is first needed, so that a build needs
// no CUDA compiler and suits every card, and launches its kernels.
#include <nvrtc.h>

#include <map>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "c10/cuda/CUDAException.h"
#include "c10/cuda/CUDAGuard.h"
#include "c10/cuda/CUDAStream.h"
#include "common/base/resources.h"
#include "common/base/status.h"
#include "worker/runner/ops/device/gpu.h"

namespace temper::ops {
namespace {

constexpr const char* kEntryPoints = R"(
#include "worker/runner/ops/kernels/gpu_kernels.h"
#define ENTRY(Kernel)                                                       \
  extern "C" __global__ void Kernel(                                        \
      const __grid_constant__ temper::ops::Kernel kernel) {                 \
    const int64_t thread = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;  \
    if (thread < kernel.threads()) kernel(thread);                          \
  }
TEMPER_GPU_KERNELS(ENTRY)
)";

// By name. NVRTC has no standard library.
std::map<std::string, std::string> Headers() {
  std::map<std::string, std::string> headers = {
      {"cstdint",
       "using int64_t = long; using uint64_t = unsigned long;"
       "using uint32_t = unsigned; using uint16_t = unsigned short;"},
      {"cmath",
       "#pragma once\n"
       "namespace std { inline float sqrt(float x) { return sqrtf(x); } }"},
      {"bit",
       "#pragma once\n"
       "namespace std { template <class To, class From> To bit_cast(From from) "
       "{ To to; memcpy(&to, &from, sizeof to); return to; } }"}};
  for (const auto& [path, content] : AllResources()) {
    if (path.ends_with(".h")) headers[std::string(path)] = content;
  }
  return headers;
}

// A cubin, in which each kernel has the name of its struct.
absl::StatusOr<std::string> CompileWithNvrtc(int capability) {
  const std::map<std::string, std::string> headers = Headers();
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& [name, text] : headers) {
    names.push_back(name.c_str());
    texts.push_back(text.c_str());
  }
  nvrtcProgram program = nullptr;
  nvrtcResult result =
      nvrtcCreateProgram(&program, kEntryPoints, "temper.cu", names.size(),
                         texts.data(), names.data());
  if (result != NVRTC_SUCCESS) {
    return absl::InternalError(nvrtcGetErrorString(result));
  }
  const absl::Cleanup destroy = [&] { nvrtcDestroyProgram(&program); };
  const std::string target = absl::StrCat("--gpu-architecture=sm_", capability);
  // Exact division and square roots are several times as slow, and these are
  // within 2 units of fp32's last place.
  const char* options[] = {target.c_str(),
                           "--std=c++17",
                           "--device-as-default-execution-space",
                           "--disable-warnings",
                           "--prec-div=false",
                           "--prec-sqrt=false"};
  result = nvrtcCompileProgram(program, std::size(options), options);
  size_t size = 0;
  if (result != NVRTC_SUCCESS) {
    nvrtcGetProgramLogSize(program, &size);
    std::vector<char> log(size + 1);
    nvrtcGetProgramLog(program, log.data());
    return absl::InternalError(
        absl::StrCat(nvrtcGetErrorString(result), ": ", log.data()));
  }
  nvrtcGetCUBINSize(program, &size);
  std::string cubin(size, '\0');
  nvrtcGetCUBIN(program, cubin.data());
  return cubin;
}

// CUDA's runtime has loaded cubins since 12.8.
#if CUDART_VERSION >= 12080
const void* FindKernel(int gpu, const char* name) {
  static auto* const mutex = new absl::Mutex;
  static auto* const cubins = new std::map<int, absl::StatusOr<std::string>>;
  static auto* const libraries = new std::map<int, cudaLibrary_t>;
  static auto* const kernels =
      new std::map<std::pair<int, std::string>, cudaKernel_t>;
  const absl::MutexLock lock(*mutex);
  cudaKernel_t& kernel = (*kernels)[{gpu, name}];
  if (kernel != nullptr) return kernel;
  if (!cubins->contains(gpu)) {
    cudaDeviceProp card{};
    C10_CUDA_CHECK(cudaGetDeviceProperties(&card, gpu));
    (*cubins)[gpu] = CompileWithNvrtc(10 * card.major + card.minor);
  }
  const absl::StatusOr<std::string>& cubin = cubins->at(gpu);
  TORCH_CHECK(cubin.ok(), cubin.status().message());
  cudaLibrary_t& library = (*libraries)[gpu];
  if (library == nullptr) {
    C10_CUDA_CHECK(cudaLibraryLoadData(&library, cubin->data(), nullptr,
                                       nullptr, 0, nullptr, nullptr, 0));
  }
  C10_CUDA_CHECK(cudaLibraryGetKernel(&kernel, library, name));
  return kernel;
}
#else
const void* FindKernel(int /*gpu*/, const char* /*name*/) {
  TORCH_CHECK(false, "Temper's kernels need a PyTorch for CUDA 12.8 or later");
}
#endif

}  // namespace

void LaunchOnGpu(int gpu, const char* name, const void* kernel,
                 int64_t threads) {
  constexpr int64_t kBlockThreads = 256;
  const c10::cuda::CUDAGuard on_its_card(gpu);
  void* arguments[] = {const_cast<void*>(kernel)};
  C10_CUDA_CHECK(cudaLaunchKernel(
      FindKernel(gpu, name),
      dim3((threads + kBlockThreads - 1) / kBlockThreads), dim3(kBlockThreads),
      arguments, 0, c10::cuda::getCurrentCUDAStream(gpu)));
}

absl::StatusOr<int64_t> CompiledKernelBytes(int capability) {
  ASSIGN_OR_RETURN(const std::string cubin, CompileWithNvrtc(capability));
  return cubin.size();
}

}  // namespace temper::ops
