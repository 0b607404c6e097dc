// Starting one of kernels/gpu_kernels.h's kernels, wherever its tensors are.
#pragma once

#include "ATen/core/Tensor.h"
#include "worker/runner/ops/kernels/gpu_kernels.h"

namespace temper::ops {

// A profiler sees each launch under this prefix and the kernel's name.
inline constexpr std::string_view kKernelScope = "temper::kernel::";

// `tensor` must be contiguous, in fp32 or bf16, and live until Launch returns.
// An undefined one gives a null array.
Array ArrayOf(const at::Tensor& tensor);

// The same for int64.
const int64_t* IndicesOf(const at::Tensor& tensor);

// On a GPU, it is queued on libtorch's current stream. On a CPU it is a plain
// loop, and on the meta device nothing. Throws if it cannot be started.
template <typename Kernel>
void Launch(c10::Device device, const Kernel& kernel);

}  // namespace temper::ops
