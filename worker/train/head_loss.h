// Losses on a decoder's output head, summed over a tree's targets. The logits
// of a whole tree are many times the size of its other activations, so they are
// made, differentiated and dropped a few rows at a time. On the plain path they
// are made whole, and autograd does the rest.
#pragma once

#include "ATen/core/Tensor.h"
#include "worker/model/prefix_tree.h"
#include "worker/model/weights.h"

namespace temper {

// Of the model's `features` at the tree's reads. [reads, width]
at::Tensor CrossEntropy(const Weights& weights, const at::Tensor& features,
                        const PrefixTree& tree);

// KL(tuned, base) or, with `forward`, KL(base, tuned).
at::Tensor Divergence(const Weights& weights, const at::Tensor& features,
                      const Weights& base, const at::Tensor& base_features,
                      bool forward, const PrefixTree& tree);

}  // namespace temper
