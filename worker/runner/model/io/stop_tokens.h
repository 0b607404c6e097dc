// The tokens at which Transformers and inference servers stop a model's reply.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "common/base/files.h"

namespace temper::model {

// The token that ends a turn in the model's chat template, if the model's
// configs do not stop there. That is usual in a model that was never trained to
// chat.
std::optional<int32_t> UnlistedEndToken(const Path& folder);

// Adds any such token to the folder's generation_config.json.
absl::Status StopAtEndOfTurn(const Path& folder);

}  // namespace temper::model
