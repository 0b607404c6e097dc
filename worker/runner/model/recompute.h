// Activation checkpointing: trades compute for memory in the backward pass.
#pragma once

#include <functional>

#include "ATen/core/Tensor.h"

namespace temper::model {

// `block(x)`, keeping none of its activations: the backward pass calls `block`
// again, so it must give the same result then, and own what it needs.
at::Tensor Recomputed(std::function<at::Tensor(const at::Tensor&)> block,
                      at::Tensor x);

}  // namespace temper::model
