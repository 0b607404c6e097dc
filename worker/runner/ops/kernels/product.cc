#include "worker/runner/ops/kernels/product.h"

#include <cstring>
#include <vector>

namespace temper::ops {
namespace {

constexpr int64_t kLanes = 16;
constexpr int64_t kVectors = 4;
constexpr int64_t kTileColumns = kLanes * kVectors;
using Lanes [[gnu::vector_size(4 * kLanes)]] = float;

// Computes kRows x kTileColumns outputs, accumulating in registers.
template <int64_t kRows>
[[gnu::target("avx512f")]] void Tile(Strided a, Strided b, int64_t inner,
                                     int64_t columns, float* out) {
  Lanes sums[kRows][kVectors] = {};
  for (int64_t k = 0; k < inner; ++k) {
    // Copied, since the cells need not be aligned as Lanes are.
    Lanes from[kVectors];
    for (int64_t j = 0; j < kVectors; ++j) {
      std::memcpy(&from[j], b.cells + k * b.down + j * kLanes, sizeof(Lanes));
    }
    for (int64_t i = 0; i < kRows; ++i) {
      const float factor = a.cells[i * a.down + k * a.across];
      for (int64_t j = 0; j < kVectors; ++j) sums[i][j] += factor * from[j];
    }
  }
  for (int64_t i = 0; i < kRows; ++i) {
    for (int64_t j = 0; j < kVectors; ++j) {
      const Lanes sum = sums[i][j];
      std::memcpy(out + i * columns + j * kLanes, &sum, sizeof(sum));
    }
  }
}

}  // namespace

bool SuitsSmallProduct(int64_t columns) {
  return columns % kTileColumns == 0 && __builtin_cpu_supports("avx512f") != 0;
}

void SmallProduct(Strided a, Strided b, int64_t rows, int64_t inner,
                  int64_t columns, float* out) {
  thread_local std::vector<float> packed;
  for (int64_t first = 0; first < columns; first += kTileColumns) {
    Strided strip{b.cells + first * b.across, b.down, b.across};
    if (b.across != 1) {
      packed.resize(inner * kTileColumns);
      float* into = packed.data();
      for (int64_t k = 0; k < inner; ++k) {
        for (int64_t j = 0; j < kTileColumns; ++j) {
          *into++ = strip.cells[k * b.down + j * b.across];
        }
      }
      strip = {packed.data(), kTileColumns, 1};
    }
    for (int64_t row = 0; row < rows;) {
      const bool whole = row + 4 <= rows;
      (whole ? Tile<4> : Tile<1>)({a.cells + row * a.down, a.down, a.across},
                                  strip, inner, columns,
                                  out + row * columns + first);
      row += whole ? 4 : 1;
    }
  }
}

}  // namespace temper::ops
