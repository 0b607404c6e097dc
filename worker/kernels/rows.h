// One pass each for what a decoder does between its matrix products, on the
// CPU. Arrays are contiguous. `dy` is the gradient of y.
#pragma once

#include <cstdint>

namespace temper {

// y = weight x / rms(x), row by row. Keeps each 1 / rms in `scales`.
void NormRows(const float* x, const float* weight, float epsilon, int64_t rows,
              int64_t width, float* y, float* scales);
// `dweight` may be null.
void NormRowsBackward(const float* x, const float* weight, const float* scales,
                      const float* dy, int64_t rows, int64_t width, float* dx,
                      float* dweight);

// y = silu(gate) up
void GateUnits(const float* gate, const float* up, int64_t size, float* y);
void GateUnitsBackward(const float* gate, const float* up, const float* dy,
                       int64_t size, float* dgate, float* dup);

// Turns channel i of each head with channel i + half. x is [rows, heads, 2
// half], and `cos` and `sin` [rows, half]. A `way` of -1 turns back, as
// gradients do.
void Turn(const float* x, const float* cos, const float* sin, float way,
          int64_t rows, int64_t heads, int64_t half, float* y);

}  // namespace temper
