// A decoder's shape, from its config.json.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/spec/weight_list.h"

namespace temper::model {

struct Family;

struct DecoderConfig {
  const Family* family = nullptr;
  v1::DecoderShape shape;
  int max_tokens = 0;
  double norm_epsilon = 0;
  // RoPE, after scaling: the inverse frequency of each pair of a head's
  // channels, in radians per position, and the factor on the sines and cosines.
  std::vector<float> rope_frequencies;
  double rope_gain = 1;
};

// For any family in arch/. INVALID_ARGUMENT names anything that would make this
// decoder compute something other than the model's own code does.
absl::StatusOr<DecoderConfig> ReadDecoderConfig(const Path& folder);

}  // namespace temper::model
