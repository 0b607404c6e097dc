// The forward pass of Llama, Qwen2 and Qwen3. Training, candidate scoring and
// the panel all use this one.
#pragma once

#include <optional>

#include "ATen/core/Tensor.h"
#include "worker/model/prefix_tree.h"
#include "worker/model/weights.h"

namespace temper {

// The logits at the tree's reads, in float. [reads, vocabulary]
// Adapters drop inputs only if `dropout` is given.
at::Tensor Logits(const Weights& weights, const PrefixTree& tree,
                  std::optional<DropoutKey> dropout = std::nullopt);

// The log-probability of each of the tree's targets. [targets]
at::Tensor TargetLogProbs(const at::Tensor& logits, const PrefixTree& tree);

// The size of tree at which attention, which grows with its square, is still a
// small part of the work.
int64_t TreeBudget(const DecoderConfig& config);

}  // namespace temper
