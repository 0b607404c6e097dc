// Sums of bf16 matrix products, accumulated in float and rounded once. A
// library would round each product, and make a pass over the result for each:
// here a projection and its adapter, or all the gradients of one input, are one
// pass.
#pragma once

#include <cstdint>
#include <span>

#include "worker/runner/ops/kernels/bf16.h"

namespace temper::ops {

struct Bf16Term {
  Bf16Matrix left;   // [rows, inner]
  Bf16Matrix right;  // [inner, columns]
};

// Contiguous, [rows, columns].
struct ProductResult {
  float* wide = nullptr;  // One of these two is set.
  Bf16* narrow = nullptr;
  const float* bias = nullptr;  // [columns], or null.
  float scale = 1;              // Multiplies the sum, bias included.
};

// No cell depends on the number of threads. No matrix may be empty.
void SumProducts(std::span<const Bf16Term> terms, const ProductResult& result);

}  // namespace temper::ops
