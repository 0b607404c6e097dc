#include "worker/runner/ops/kernels/rows.h"

#include <cmath>

#include "worker/runner/ops/kernels/lanes.h"

namespace temper::ops {

TEMPER_KERNEL void RmsNormForward(const float* x, const float* weight,
                                  float epsilon, int64_t rows, int64_t width,
                                  float* y, float* scales) {
#pragma omp parallel for if (rows * width > kWorthThreads)
  for (int64_t row = 0; row < rows; ++row) {
    const float* in = x + row * width;
    const float scale = scales[row] =
        1 / std::sqrt(Dot(in, in, width) / width + epsilon);
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) {
      y[row * width + i] = in[i] * scale * weight[i];
    }
  }
}

TEMPER_KERNEL void RmsNormBackward(const float* x, const float* weight,
                                   const float* scales, const float* dy,
                                   int64_t rows, int64_t width, float* dx,
                                   float* dweight) {
  if (dweight != nullptr) std::fill_n(dweight, width, 0);
  // On one thread, since every row adds to `dweight`.
  for (int64_t row = 0; row < rows;
       ++row, x += width, dy += width, dx += width) {
    const float scale = scales[row];
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) dx[i] = dy[i] * weight[i] * scale;
    AddScaled(dx, -Dot(dx, x, width) * scale * scale / width, x, width);
    if (dweight == nullptr) continue;
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) dweight[i] += dy[i] * x[i] * scale;
  }
}

TEMPER_KERNEL void SwiGluForward(const float* gate, const float* up,
                                 int64_t size, float* y) {
#pragma omp parallel for simd if (parallel : size > kWorthThreads)
  for (int64_t i = 0; i < size; ++i) {
    y[i] = gate[i] / (1 + Exp(-gate[i])) * up[i];
  }
}

TEMPER_KERNEL void SwiGluBackward(const float* gate, const float* up,
                                  const float* dy, int64_t size, float* dgate,
                                  float* dup) {
#pragma omp parallel for simd if (parallel : size > kWorthThreads)
  for (int64_t i = 0; i < size; ++i) {
    const float sigmoid = 1 / (1 + Exp(-gate[i]));
    dup[i] = dy[i] * gate[i] * sigmoid;
    dgate[i] = dy[i] * up[i] * sigmoid * (1 + gate[i] * (1 - sigmoid));
  }
}

TEMPER_KERNEL void ApplyRope(const float* x, const float* cos, const float* sin,
                             float direction, int64_t rows, int64_t heads,
                             int64_t half, float* y) {
#pragma omp parallel for if (rows * heads * half > kWorthThreads)
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t head = 0; head < heads; ++head) {
      const int64_t at = (row * heads + head) * 2 * half;
#pragma omp simd
      for (int64_t i = 0; i < half; ++i) {
        const float c = cos[row * half + i];
        const float s = direction * sin[row * half + i];
        y[at + i] = x[at + i] * c - x[at + half + i] * s;
        y[at + half + i] = x[at + half + i] * c + x[at + i] * s;
      }
    }
  }
}

}  // namespace temper::ops
