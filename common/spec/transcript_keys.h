// A recipe's `replay` and `kl`, and the files of transcripts that they may
// name.
#pragma once

#include <string>

#include "common/spec/key_type.h"

namespace temper::spec {

inline constexpr int kDefaultReplyTokens = 110;

// Each takes a number or a map. An amount of 0 leaves the recipe without it.
KeyType ReplayKey(const std::string& name);
KeyType KlKey(const std::string& name);

// Rows of `messages`, `prompt` and `completion`, or `text`, rewritten so
// that each line is {"messages": [{"role", "content"}...]} or {"text"}.
// INVALID_ARGUMENT names the line.
absl::StatusOr<std::string> CanonicalTranscripts(std::string_view name,
                                                 std::string_view bytes);

}  // namespace temper::spec
