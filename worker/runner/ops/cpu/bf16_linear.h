// Products of bf16 matrices on a CPU, through kernels/bf16_product.h.
#pragma once

#include "worker/runner/ops/projection_group.h"

namespace temper::ops {

// A Multiplier, which sums all the terms in fp32. It has no gradient.
at::Tensor MultiplyBf16(const ProductSum& sum);

}  // namespace temper::ops
