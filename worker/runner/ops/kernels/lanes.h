// What the CPU kernels share. They are plain loops over float, which the
// compiler vectorises for each kind of processor, on libtorch's own OpenMP
// threads. No result depends on how many threads there are.
#pragma once

#include <bit>
#include <cstdint>

#include "worker/runner/ops/kernels/bf16.h"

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

// exp(x) to a relative error of 2e-7, in a form that vectorises. NaN stays NaN.
[[gnu::always_inline]] inline float Exp(float x) {
  constexpr float kRounder =
      12582912;  // Adding it leaves a whole number in the low bits.
  x = x < -87 ? -87 : x;
  x = x > 88 ? 88 : x;
  const float shifted = x * 1.44269504F + kRounder;
  const float twos = shifted - kRounder;
  const float r = x - twos * 0.693359375F + twos * 2.12194440e-4F;
  const float series =
      1 +
      r * (1 + r * (0.5F +
                    r * (1.F / 6 +
                         r * (1.F / 24 +
                              r * (1.F / 120 + r * (1.F / 720 + r / 5040))))));
  return series *
         std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
}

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
