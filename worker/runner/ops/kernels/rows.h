// Fused CPU kernels for RMSNorm, SwiGLU and RoPE. Arrays are contiguous. `dy`
// is the gradient of y.
#pragma once

#include <cstdint>

namespace temper::ops {

// y = weight x / rms(x), row by row. Keeps each 1 / rms in `scales`.
void RmsNormForward(const float* x, const float* weight, float epsilon,
                    int64_t rows, int64_t width, float* y, float* scales);
// `dweight` may be null.
void RmsNormBackward(const float* x, const float* weight, const float* scales,
                     const float* dy, int64_t rows, int64_t width, float* dx,
                     float* dweight);

// y = silu(gate) up
void SwiGluForward(const float* gate, const float* up, int64_t size, float* y);
void SwiGluBackward(const float* gate, const float* up, const float* dy,
                    int64_t size, float* dgate, float* dup);

// RoPE: rotates channel i of each head with channel i + half. x is
// [rows, heads, 2 x half]; `cos` and `sin` are [rows, half]. `direction` is 1,
// or -1 for the inverse rotation of the backward pass.
void ApplyRope(const float* x, const float* cos, const float* sin,
               float direction, int64_t rows, int64_t heads, int64_t half,
               float* y);

}  // namespace temper::ops
