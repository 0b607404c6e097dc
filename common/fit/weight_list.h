// A decoder's tensors, which of them a recipe trains, and how work on them is
// divided. The runner acts on these, and the memory estimate counts them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "temper/v1/resources.pb.h"

namespace temper {

struct WeightInfo {
  int64_t size() const { return shape[0] * (shape.size() > 1 ? shape[1] : 1); }
  bool is_projection() const { return layer >= 0 && shape.size() == 2; }

  std::string name;  // As in the model's safetensors.
  std::vector<int64_t> shape;
  std::string module;  // As in a recipe's `modules`.
  int layer = -1;      // -1 outside the blocks.
};

inline constexpr std::string_view kEmbeddingName = "model.embed_tokens.weight";
inline constexpr std::string_view kHeadName = "lm_head.weight";

// Every tensor, in the order of the forward pass. A tied head has none.
std::vector<WeightInfo> ListWeights(const v1::DecoderShape& c);

// Whether `recipe` trains, or adapts, this tensor.
bool IsTrained(const v1::Recipe& recipe, const v1::DecoderShape& shape,
               const WeightInfo& weight);

// The floats of optimizer state that each number of a trained tensor has.
inline int MomentsEach(const v1::Recipe& recipe, bool is_projection) {
  return recipe.optimizer() == "muon" && is_projection ? 1 : 2;
}

// A rank for each of `sizes`, in moments, so that their totals are about even.
// Tensors stay whole, because Muon needs whole matrices.
std::vector<int> AssignOwners(const std::vector<int64_t>& sizes, int ranks);

// The size of prefix tree at which attention, which grows with its square, is
// still a small part of the work.
int64_t TreeBudget(const v1::DecoderShape& shape);

// How many logits a loss makes at once. On the CPU, what the allocator keeps
// from one step to the next.
inline int64_t LogitBudget(bool on_cpu) { return on_cpu ? 7'800'000 : 1 << 26; }

// How many weights the optimizer updates in one call, which bounds its
// temporary tensors. The fused CPU loops gain nothing from large calls.
inline int64_t UpdateBudget(bool fused) { return fused ? 1 << 22 : 1 << 28; }

// Gradients and weights travel between ranks in buckets of about this many
// numbers, and so many buckets of gradients may be on their way at once.
inline constexpr int64_t kBucketNumbers = 1 << 23;
inline constexpr int kBucketsInFlight = 4;

}  // namespace temper
