// Weights that Temper did not train: a whole model, or a PEFT adapter.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "common/files.h"
#include "common/progress.h"

namespace temper {

inline constexpr std::string_view kAdapterConfigFile = "adapter_config.json";

// Writes those in `from` as a model folder `to`, with the config and tokenizer
// of `base`, and any adapter merged. Only their tensors are read.
// INVALID_ARGUMENT names one that is missing, unknown, misshapen or not finite.
absl::Status ImportWeights(const Path& from, const Path& base, const Path& to,
                           at::ScalarType type, const ProgressFn& progress);

}  // namespace temper
