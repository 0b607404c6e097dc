// A decoder's tensors, which of them a recipe trains, and which rank owns
// each. The runner acts on these, and the memory estimate counts them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

struct WeightInfo {
  int64_t size() const;
  bool is_projection() const {
    return layer >= 0 && shape.size() == 2 && !is_router;
  }
  bool takes_adapter() const { return is_projection() && !of_expert; }

  std::string name;  // As in the model's safetensors.
  std::vector<int64_t> shape;
  std::string module;  // As in a recipe's `modules`.
  int layer = -1;      // -1 outside the blocks.
  // As in a TensorSpec.
  std::vector<std::string> also_needs;
  bool of_expert = false;
  bool is_router = false;
};

// "model.layers.3."
std::string LayerPrefix(const v1::TensorList& tensors, int layer);

// INVALID_ARGUMENT for a list that ListWeights could not use.
absl::Status CheckTensorList(const v1::DecoderShape& shape);

// Every tensor, in the order of the forward pass. A tied head has none, and
// neither has an empty shape.
std::vector<WeightInfo> ListWeights(const v1::DecoderShape& shape);

// Whether `recipe` trains, or adapts, this tensor.
bool IsTrained(const v1::Recipe& recipe, const v1::DecoderShape& shape,
               const WeightInfo& weight);

// The floats of optimizer state for each parameter of a trained tensor.
inline int MomentsEach(const v1::Recipe& recipe, bool is_projection) {
  return recipe.optimizer() == "muon" && is_projection ? 1 : 2;
}

// Assigns each tensor to a rank, balancing the totals of `sizes` (the floats of
// optimizer state). Tensors stay whole, because Muon needs whole matrices.
std::vector<int> AssignOwners(const std::vector<int64_t>& sizes, int ranks);

}  // namespace temper::spec
