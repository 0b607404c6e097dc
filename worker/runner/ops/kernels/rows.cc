#include "worker/runner/ops/kernels/rows.h"

#include <algorithm>
#include <cmath>

#include "worker/runner/ops/kernels/lanes.h"

namespace temper::ops {

// A template is cloned only if its first declaration says so.
namespace cloned {
namespace {

template <typename T>
TEMPER_TEMPLATE_KERNEL void RmsNormForward(const T* x, const T* weight,
                                           float epsilon, int64_t rows,
                                           int64_t width, T* y, float* scales) {
#pragma omp parallel for if (rows * width > kWorthThreads)
  for (int64_t row = 0; row < rows; ++row) {
    const T* in = x + row * width;
    const float scale = scales[row] =
        1 / std::sqrt(Dot(in, in, width) / width + epsilon);
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) {
      y[row * width + i] = Rounded<T>(Wide(in[i]) * scale * Wide(weight[i]));
    }
  }
}

template <typename T>
TEMPER_TEMPLATE_KERNEL void RmsNormBackward(const T* x, const T* weight,
                                            const float* scales, const T* dy,
                                            int64_t rows, int64_t width, T* dx,
                                            float* dweight) {
#pragma omp parallel for if (rows * width > kWorthThreads)
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t at = row * width;
    const float scale = scales[row];
    float along = 0;
#pragma omp simd reduction(+ : along)
    for (int64_t i = 0; i < width; ++i) {
      along += Wide(dy[at + i]) * Wide(weight[i]) * scale * Wide(x[at + i]);
    }
    const float factor = -along * scale * scale / width;
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) {
      dx[at + i] = Rounded<T>(Wide(dy[at + i]) * Wide(weight[i]) * scale +
                              factor * Wide(x[at + i]));
    }
  }
  if (dweight == nullptr) return;
  // On one thread, since every row adds to it.
  std::fill_n(dweight, width, 0);
  for (int64_t row = 0; row < rows; ++row, x += width, dy += width) {
    const float scale = scales[row];
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) {
      dweight[i] += Wide(dy[i]) * Wide(x[i]) * scale;
    }
  }
}

template <typename T>
TEMPER_TEMPLATE_KERNEL void SwiGluForward(const T* gate, const T* up,
                                          int64_t size, T* y) {
#pragma omp parallel for simd if (parallel : size > kWorthThreads)
  for (int64_t i = 0; i < size; ++i) {
    y[i] = Rounded<T>(SwiGluOf(Wide(gate[i]), Wide(up[i])));
  }
}

template <typename T>
TEMPER_TEMPLATE_KERNEL void SwiGluBackward(const T* gate, const T* up,
                                           const T* dy, int64_t size, T* dgate,
                                           T* dup) {
#pragma omp parallel for simd if (parallel : size > kWorthThreads)
  for (int64_t i = 0; i < size; ++i) {
    const SwiGluGradients d =
        SwiGluGradientsOf(Wide(gate[i]), Wide(up[i]), Wide(dy[i]));
    dup[i] = Rounded<T>(d.up);
    dgate[i] = Rounded<T>(d.gate);
  }
}

template <typename T>
TEMPER_TEMPLATE_KERNEL void ApplyRope(const T* x, const T* cos, const T* sin,
                                      float direction, int64_t rows,
                                      int64_t heads, int64_t half, T* y) {
#pragma omp parallel for if (rows * heads * half > kWorthThreads)
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t head = 0; head < heads; ++head) {
      const int64_t at = (row * heads + head) * 2 * half;
#pragma omp simd
      for (int64_t i = 0; i < half; ++i) {
        const float c = Wide(cos[row * half + i]);
        const float s = direction * Wide(sin[row * half + i]);
        const RopePair pair =
            Rotated(Wide(x[at + i]), Wide(x[at + half + i]), c, s);
        y[at + i] = Rounded<T>(pair.low);
        y[at + half + i] = Rounded<T>(pair.high);
      }
    }
  }
}

}  // namespace
}  // namespace cloned

template <typename T>
void RmsNormForward(const T* x, const T* weight, float epsilon, int64_t rows,
                    int64_t width, T* y, float* scales) {
  cloned::RmsNormForward(x, weight, epsilon, rows, width, y, scales);
}

template <typename T>
void RmsNormBackward(const T* x, const T* weight, const float* scales,
                     const T* dy, int64_t rows, int64_t width, T* dx,
                     float* dweight) {
  cloned::RmsNormBackward(x, weight, scales, dy, rows, width, dx, dweight);
}

template <typename T>
void SwiGluForward(const T* gate, const T* up, int64_t size, T* y) {
  cloned::SwiGluForward(gate, up, size, y);
}

template <typename T>
void SwiGluBackward(const T* gate, const T* up, const T* dy, int64_t size,
                    T* dgate, T* dup) {
  cloned::SwiGluBackward(gate, up, dy, size, dgate, dup);
}

template <typename T>
void ApplyRope(const T* x, const T* cos, const T* sin, float direction,
               int64_t rows, int64_t heads, int64_t half, T* y) {
  cloned::ApplyRope(x, cos, sin, direction, rows, heads, half, y);
}

template void RmsNormForward(const float*, const float*, float, int64_t,
                             int64_t, float*, float*);
template void RmsNormBackward(const float*, const float*, const float*,
                              const float*, int64_t, int64_t, float*, float*);
template void SwiGluForward(const float*, const float*, int64_t, float*);
template void SwiGluBackward(const float*, const float*, const float*, int64_t,
                             float*, float*);
template void ApplyRope(const float*, const float*, const float*, float,
                        int64_t, int64_t, int64_t, float*);
template void RmsNormForward(const Bf16*, const Bf16*, float, int64_t, int64_t,
                             Bf16*, float*);
template void RmsNormBackward(const Bf16*, const Bf16*, const float*,
                              const Bf16*, int64_t, int64_t, Bf16*, float*);
template void SwiGluForward(const Bf16*, const Bf16*, int64_t, Bf16*);
template void SwiGluBackward(const Bf16*, const Bf16*, const Bf16*, int64_t,
                             Bf16*, Bf16*);
template void ApplyRope(const Bf16*, const Bf16*, const Bf16*, float, int64_t,
                        int64_t, int64_t, Bf16*);

}  // namespace temper::ops
