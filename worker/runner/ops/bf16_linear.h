// Projections of bf16 activations, through kernels/bf16_product.h.
#pragma once

#include <vector>

#include "worker/runner/ops/ops.h"

namespace temper::ops {

// As Ops::Project. All the adapters read x in one product, and its gradient is
// one sum. `x` must not be empty.
Tensors Bf16Project(const at::Tensor& x,
                    const std::vector<Projection>& projections);

// x times weight transposed, in fp32 and with no gradient.
at::Tensor Bf16WideLinear(const at::Tensor& x, const at::Tensor& weight);

}  // namespace temper::ops
