// A recipe's `replay` and `kl`, and the files of transcripts that they may
// name.
#pragma once

#include <map>
#include <string>

#include "common/input/document.h"
#include "temper/v1/recipe.pb.h"

namespace temper {

inline constexpr int kDefaultReplyTokens = 110;
inline constexpr size_t kMaxAttachmentBytes = 8 << 20;

// The files that travel with a recipe.
struct Attachments {
  // As the author saved them.
  std::map<std::string, std::string> by_name;
  // Those that the recipe uses, in canonical form. Reading the recipe fills it.
  std::map<std::string, std::string> by_digest;
};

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
