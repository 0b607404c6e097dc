// A recipe's `replay` and `kl`, and the files of transcripts that they may
// name.
#pragma once

#include <string>

#include "common/input/attachments.h"
#include "common/input/document.h"
#include "temper/v1/recipe.pb.h"

namespace temper {

inline constexpr int kDefaultReplyTokens = 110;

// Each takes a number or a map. An amount of 0 leaves the recipe without it.
// With null `attachments`, no file may be named.
absl::Status ReadReplay(const Node& node, Attachments* attachments,
                        v1::Recipe& recipe);
absl::Status ReadKl(const Node& node, Attachments* attachments,
                    v1::Recipe& recipe);

// JSON Lines of `messages`, `prompt` and `completion`, or `text`, rewritten so
// that each line is {"messages": [{"role", "content"}...]} or {"text"}.
// INVALID_ARGUMENT names the line.
absl::StatusOr<std::string> CanonicalTranscripts(std::string_view name,
                                                 std::string_view bytes);

}  // namespace temper
