// A limit on the CPU's tensors, like the one that CUDA's allocator offers.
#pragma once

#include <cstdint>

namespace temper::ops {

// From now on, an allocation that would take this process's tensors over
// `bytes` throws c10::OutOfMemoryError. Call it once, before any tensor is
// made.
void LimitCpuMemory(int64_t bytes);

}  // namespace temper::ops
