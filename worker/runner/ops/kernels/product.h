// Small matrix products, where a library's cost per call outweighs its speed.
#pragma once

#include <cstdint>

namespace temper::ops {

// Whether this processor, and rows of that many columns, suit SmallProduct.
bool SuitsSmallProduct(int64_t columns);

// A matrix whose cell (i, j) is at `cells[i * down + j * across]`.
struct Strided {
  const float* cells;
  int64_t down;
  int64_t across;
};

// out [rows, columns] = a [rows, inner] times b [inner, columns], on one
// thread.
void SmallProduct(Strided a, Strided b, int64_t rows, int64_t inner,
                  int64_t columns, float* out);

}  // namespace temper::ops
