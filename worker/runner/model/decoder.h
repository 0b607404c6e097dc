// The forward pass of every model family. Training, candidate scoring and
// the panel all use this one.
#pragma once

#include "ATen/core/Tensor.h"
#include "worker/runner/model/forward_pass.h"
#include "worker/runner/model/prefix_tree.h"
#include "worker/runner/model/weights.h"

namespace temper::model {

// The final hidden states, which feed the LM head, at the tree's reads.
// [reads, hidden size]
at::Tensor HiddenStates(const Weights& weights, const PrefixTree& tree,
                        PassOptions options = {});

// The logits at the tree's reads, in float. [reads, vocabulary]
at::Tensor Logits(const Weights& weights, const PrefixTree& tree,
                  PassOptions options = {});

// The log-probability of each of the tree's targets. [targets]
at::Tensor TargetLogProbs(const at::Tensor& logits, const PrefixTree& tree);

// The index of (row, token) in the flattened logits. Throws if `token` is
// outside the vocabulary.
int64_t CellOf(int64_t row, int64_t token, int64_t vocabulary);

}  // namespace temper::model
