// The forward pass of Llama, Qwen2 and Qwen3. Training, candidate scoring and
// the panel all use this one.
#pragma once

#include <map>
#include <optional>

#include "ATen/core/Tensor.h"
#include "worker/model/prefix_tree.h"
#include "worker/model/weights.h"

namespace temper {

// The nodes of earlier passes. A later tree's parents index these and then its
// own nodes.
struct KeyValueCache {
  std::vector<int64_t> parents;
  std::map<int, std::pair<at::Tensor, at::Tensor>>
      layers;  // [nodes, heads, head width]
};

struct PassOptions {
  std::optional<DropoutKey> dropout;  // Without it, adapters drop nothing.
  KeyValueCache* cache = nullptr;     // Read, and extended.
  // Computes the head in float. In bf16, logits lie an eighth apart, and tie.
  bool exact_head = false;
};

// What the output head takes, at the tree's reads. [reads, width]
at::Tensor Features(const Weights& weights, const PrefixTree& tree,
                    PassOptions options = {});

// The logits at the tree's reads, in float. [reads, vocabulary]
at::Tensor Logits(const Weights& weights, const PrefixTree& tree,
                  PassOptions options = {});

// The log-probability of each of the tree's targets. [targets]
at::Tensor TargetLogProbs(const at::Tensor& logits, const PrefixTree& tree);

// The index of a token's logit among all the rows'. Throws if the model lacks
// it.
int64_t CellOf(int64_t row, int64_t token, int64_t vocabulary);

}  // namespace temper
