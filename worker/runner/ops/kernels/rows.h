// Fused CPU kernels for RMSNorm, SwiGLU and RoPE. T is float or Bf16, and they
// compute in float. Arrays are contiguous. `dy` is the gradient of y.
#pragma once

#include <cstdint>

namespace temper::ops {

// y = weight x / rms(x), row by row. Keeps each 1 / rms in `scales`.
template <typename T>
void RmsNormForward(const T* x, const T* weight, float epsilon, int64_t rows,
                    int64_t width, T* y, float* scales);
// `dweight` may be null.
template <typename T>
void RmsNormBackward(const T* x, const T* weight, const float* scales,
                     const T* dy, int64_t rows, int64_t width, T* dx,
                     float* dweight);

// y = silu(gate) up
template <typename T>
void SwiGluForward(const T* gate, const T* up, int64_t size, T* y);
template <typename T>
void SwiGluBackward(const T* gate, const T* up, const T* dy, int64_t size,
                    T* dgate, T* dup);

// RoPE: rotates channel i of each head with channel i + half. x is
// [rows, heads, 2 x half]; `cos` and `sin` are [rows, half]. `direction` is 1,
// or -1 for the inverse rotation of the backward pass.
template <typename T>
void ApplyRope(const T* x, const T* cos, const T* sin, float direction,
               int64_t rows, int64_t heads, int64_t half, T* y);

}  // namespace temper::ops
