// Attention over a prefix tree, through libtorch's scaled_dot_product_attention
// (SDPA).
#pragma once

#include <cstdint>
#include <vector>

#include "ATen/core/Tensor.h"
#include "worker/runner/ops/ops.h"

namespace temper::ops {

// Takes the cheaper of two forms. If the sequences share few tokens, it unpacks
// them into padded rows and runs causal attention, which needs no mask.
// Otherwise, or with a window, it runs all the nodes at once under
// AncestorMask.
TreeAttention PlanSdpa(const AttentionLayout& layout, at::TensorOptions like);

// 0 where a query sees a node, and minus infinity elsewhere. Built on the
// device. [queries, nodes]
at::Tensor AncestorMask(const AttentionLayout& layout, at::TensorOptions like);

// Each node's position in its row, from 0.
std::vector<int64_t> Depths(const std::vector<int64_t>& parents);

// Keeps SDPA away from cuDNN, which is its default on Hopper cards when there
// is a mask. cuDNN 9.20 gives NaN query gradients if the length is 64 modulo
// 128 and a row's logsumexp is below -88.7 (pytorch#196678). It also plans
// afresh for each new shape, and ours change at every step.
void DisableCudnnAttention();

}  // namespace temper::ops
