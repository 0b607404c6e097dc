#include "worker/runner/ops/kernels/host_loop.h"

#include <exception>

#include "worker/runner/ops/kernels/gpu_kernels.h"
#include "worker/runner/ops/kernels/lanes.h"

namespace temper::ops {

template <typename Kernel>
void RunOnHost(const Kernel& kernel) {
  const int64_t threads = kernel.threads();
#pragma omp parallel for if (threads * kGroup > kWorthThreads)
  for (int64_t thread = 0; thread < threads; ++thread) kernel(thread);
}

#define TEMPER_INSTANTIATE(Kernel) template void RunOnHost(const Kernel&);
TEMPER_GPU_KERNELS(TEMPER_INSTANTIATE)
#undef TEMPER_INSTANTIATE

void ParallelFor(int64_t count, const std::function<void(int64_t)>& work) {
  std::exception_ptr first;
#pragma omp parallel for schedule(dynamic)
  for (int64_t i = 0; i < count; ++i) {
    try {
      work(i);
    } catch (const std::exception&) {
#pragma omp critical
      if (!first) first = std::current_exception();
    }
  }
  if (first) std::rethrow_exception(first);
}

}  // namespace temper::ops
