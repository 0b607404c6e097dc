// A decoder's shape, from its config.json.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "common/files.h"
#include "common/fit/weight_list.h"

namespace temper {

struct DecoderConfig {
  v1::DecoderShape shape;
  int max_tokens = 0;
  double norm_epsilon = 0;
  // Rotary embeddings, scaled: radians a position for each pair of a head's
  // channels, and the factor on their sines and cosines.
  std::vector<float> rope_frequencies;
  double rope_gain = 1;
};

// Llama, Qwen2 and Qwen3. INVALID_ARGUMENT names anything that would make this
// decoder compute something other than the model's own code does.
absl::StatusOr<DecoderConfig> ReadDecoderConfig(const Path& folder);

}  // namespace temper
