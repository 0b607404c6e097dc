// The frequencies of rotary position embeddings (RoPE).
#pragma once

#include "nlohmann/json_fwd.hpp"
#include "worker/runner/model/config.h"

namespace temper::model {

// Sets the rope fields of `config`, whose head size and token limit must be set
// already. Knows the default, linear, llama3 and yarn types, under
// `rope_scaling` or `rope_parameters`. Throws nlohmann's exceptions for a
// missing or mistyped key.
absl::Status ReadRope(const nlohmann::ordered_json& json,
                      DecoderConfig& config);

}  // namespace temper::model
