// What the CPU kernels share. They are plain loops over float, which the
// compiler vectorises for each kind of processor, on libtorch's own OpenMP
// threads. No result depends on how many threads there are.
#pragma once

#include <cstdint>

#include "worker/runner/ops/kernels/bf16.h"
#include "worker/runner/ops/kernels/formulas.h"

namespace temper::ops {

#define TEMPER_KERNEL \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
// Clang, which only lints this code, cannot clone a template.
#ifdef __clang__
#define TEMPER_TEMPLATE_KERNEL
#else
#define TEMPER_TEMPLATE_KERNEL TEMPER_KERNEL
#endif

// Below this many numbers, waking another thread costs more than it saves.
inline constexpr int64_t kWorthThreads = 1 << 15;

template <typename A, typename B>
[[gnu::always_inline]] inline float Dot(const A* a, const B* b, int64_t size) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < size; ++i) sum += Wide(a[i]) * Wide(b[i]);
  return sum;
}

// into += factor * x
template <typename T>
[[gnu::always_inline]] inline void AddScaled(float* into, float factor,
                                             const T* x, int64_t size) {
#pragma omp simd
  for (int64_t i = 0; i < size; ++i) into[i] += factor * Wide(x[i]);
}

}  // namespace temper::ops
