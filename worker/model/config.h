// A decoder's shape, from its config.json.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/files.h"

namespace temper {

struct DecoderConfig {
  int64_t vocabulary = 0;
  int64_t width = 0;
  int64_t mlp_width = 0;
  int layers = 0;
  int64_t heads = 0;
  int64_t key_value_heads = 0;
  int64_t head_width = 0;
  int max_tokens = 0;
  double norm_epsilon = 0;
  bool tied_head = false;
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
  bool query_key_norms = false;
  // Rotary embeddings, scaled: radians a position for each pair of a head's
  // channels, and the factor on their sines and cosines.
  std::vector<float> rope_frequencies;
  double rope_gain = 1;
};

// Llama, Qwen2 and Qwen3. INVALID_ARGUMENT names anything that would make this
// decoder compute something other than the model's own code does.
absl::StatusOr<DecoderConfig> ReadDecoderConfig(const Path& folder);

// One tensor of a decoder.
struct WeightInfo {
  int64_t size() const { return shape[0] * (shape.size() > 1 ? shape[1] : 1); }

  std::string name;  // As in the model's safetensors.
  std::vector<int64_t> shape;
  std::string module;  // As in a recipe's `modules`.
  int layer = -1;      // -1 outside the blocks.
};

inline constexpr std::string_view kEmbeddingName = "model.embed_tokens.weight";
inline constexpr std::string_view kHeadName = "lm_head.weight";

// Every tensor, in the order of the forward pass. A tied head has none.
std::vector<WeightInfo> ListWeights(const DecoderConfig& config);

}  // namespace temper
