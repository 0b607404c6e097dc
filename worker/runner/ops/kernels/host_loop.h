// Loops on libtorch's own CPU threads.
#pragma once

#include <cstdint>
#include <functional>

namespace temper::ops {

// Runs every thread of one of gpu_kernels.h's kernels, on the CPU.
template <typename Kernel>
void RunOnHost(const Kernel& kernel);

// Calls `work` with 0 to `count` - 1, in any order. Inside it, libtorch's
// operations use one thread. Rethrows the first exception.
void ParallelFor(int64_t count, const std::function<void(int64_t)>& work);

}  // namespace temper::ops
