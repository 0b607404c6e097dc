// The bfloat16 number, for kernels that take it as well as float.
#pragma once

#include <bit>
#include <cstdint>

namespace temper::ops {

// Laid out as libtorch's BFloat16. Not a class, so that loops over it
// vectorise.
enum class Bf16 : uint16_t {};

[[gnu::always_inline]] inline float Wide(float x) { return x; }
[[gnu::always_inline]] inline float Wide(Bf16 x) {
  return std::bit_cast<float>(static_cast<uint32_t>(x) << 16);
}

// Rounds to the nearest T, and ties to even. NaN stays NaN.
template <typename T>
[[gnu::always_inline]] inline T Rounded(float x) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return x;
  } else {
    const auto bits = std::bit_cast<uint32_t>(x);
    const bool is_nan = (bits & 0x7FFFFFFF) > 0x7F800000;
    return static_cast<T>(
        (is_nan ? 0x7FC00000 : bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  }
}

// A matrix whose cell (i, j) is at `cells[i * down + j * across]`. One of the
// two strides must be 1.
struct Bf16Matrix {
  Bf16Matrix Transposed() const { return {cells, columns, rows, across, down}; }
  Bf16Matrix Rows(int64_t first, int64_t count) const {
    return {cells + first * down, count, columns, down, across};
  }
  Bf16Matrix Columns(int64_t first, int64_t count) const {
    return {cells + first * across, rows, count, down, across};
  }

  const Bf16* cells = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t down = 0;
  int64_t across = 1;
};

// Marks a function that only a processor with AVX-512's bf16 instructions may
// call.
#define TEMPER_BF16_KERNEL \
  [[gnu::target("avx512f,avx512bw,avx512vl,avx512dq,avx512bf16,bmi2")]]
#define TEMPER_BF16_INLINE TEMPER_BF16_KERNEL [[gnu::always_inline]] inline

}  // namespace temper::ops
