// The frequencies of rotary position embeddings (RoPE).
#pragma once

#include "nlohmann/json_fwd.hpp"
#include "worker/runner/model/config.h"

namespace temper::model {

// Adds an AttentionKind with no window to `config`, whose head size and token
// limit must be set already. Knows the default, linear, llama3, yarn and
// longrope types, under `rope_scaling` or `rope_parameters`. Throws nlohmann's
// exceptions for a missing or mistyped key.
//
// Past its original context, longrope changes the frequencies of a whole batch.
// A row's logits would then depend on the other rows, so that context becomes
// the token limit.
absl::Status ReadRope(const nlohmann::ordered_json& json,
                      DecoderConfig& config);

}  // namespace temper::model
