#include "worker/runner/ops/device/launch.h"

#include <limits>

#include "ATen/record_function.h"
#include "absl/strings/str_cat.h"
#include "worker/runner/ops/device/gpu.h"
#include "worker/runner/ops/kernels/host_loop.h"

namespace temper::ops {
namespace {

template <typename Kernel>
constexpr const char* kKernelName = nullptr;

#define TEMPER_NAME(Kernel) \
  template <>               \
  constexpr const char* kKernelName<Kernel> = #Kernel;
TEMPER_GPU_KERNELS(TEMPER_NAME)
#undef TEMPER_NAME

}  // namespace

Array ArrayOf(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  const bool bf16 = tensor.scalar_type() == at::kBFloat16;
  TORCH_INTERNAL_ASSERT(tensor.is_contiguous() &&
                        (bf16 || tensor.scalar_type() == at::kFloat));
  return {tensor.data_ptr(), bf16};
}

const int64_t* IndicesOf(const at::Tensor& tensor) {
  if (!tensor.defined()) return nullptr;
  TORCH_INTERNAL_ASSERT(tensor.is_contiguous() &&
                        tensor.scalar_type() == at::kLong);
  return static_cast<const int64_t*>(tensor.const_data_ptr());
}

template <typename Kernel>
void Launch(c10::Device device, const Kernel& kernel) {
  const int64_t threads = kernel.threads();
  if (threads == 0) return;
  TORCH_INTERNAL_ASSERT(threads <= std::numeric_limits<uint32_t>::max());
  RECORD_USER_SCOPE(absl::StrCat(kKernelScope, kKernelName<Kernel>));
  if (device.is_cpu()) {
    RunOnHost(kernel);
  } else if (!device.is_meta()) {
    LaunchOnGpu(device.index(), kKernelName<Kernel>, &kernel, threads);
  }
}

#define TEMPER_INSTANTIATE(Kernel) \
  template void Launch(c10::Device, const Kernel&);
TEMPER_GPU_KERNELS(TEMPER_INSTANTIATE)
#undef TEMPER_INSTANTIATE

}  // namespace temper::ops
