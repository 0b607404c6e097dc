// The projections of one input, with their adapters, as one autograd node. All
// the adapters read x in one product, each output is rounded once, and the
// gradient of x is one sum. A CPU in bf16 and a GPU differ only in how they
// multiply.
#pragma once

#include <vector>

#include "worker/runner/ops/ops.h"

namespace temper::ops {

struct ProductTerm {
  at::Tensor left;
  at::Tensor right;
};

// scale * (the sum of the terms' products) + bias. The last term is the
// smallest. `type` is the factors' or else, for one plain term, fp32.
struct ProductSum {
  std::vector<ProductTerm> terms;
  at::ScalarType type;
  double scale = 1;
  at::Tensor bias;
};

using Multiplier = at::Tensor (*)(const ProductSum&);

// As Ops::Project. `x` is in bf16, and not empty.
Tensors ProjectTogether(Multiplier multiply, const at::Tensor& x,
                        const std::vector<Projection>& projections);

}  // namespace temper::ops
