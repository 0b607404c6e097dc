// The frequencies of rotary position embeddings.
#pragma once

#include "nlohmann/json_fwd.hpp"
#include "worker/model/config.h"

namespace temper {

// Sets the rope fields of `config`, whose head width and token limit are set.
// Knows the default, linear, llama3 and yarn types, under `rope_scaling` or
// `rope_parameters`. Throws nlohmann's exceptions for a missing or mistyped
// key.
absl::Status ReadRope(const nlohmann::ordered_json& json,
                      DecoderConfig& config);

}  // namespace temper
