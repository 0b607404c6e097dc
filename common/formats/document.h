// A YAML or JSON file as a tree that remembers where each value was written.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/status.h"

namespace temper::formats {

inline constexpr size_t kMaxDocumentBytes = 1 << 20;

struct Node {
  enum class Kind { kNull, kScalar, kList, kMap };

  // The entry of a map whose key means `name`, or null. See KeyName.
  const Node* Find(std::string_view name) const;
  // The same for a dotted path such as "lora.rank".
  const Node* FindPath(std::string_view path) const;

  // INVALID_ARGUMENT: "FILE:LINE: KEY: " and the pieces.
  template <typename... Pieces>
  absl::Status Error(const Pieces&... pieces) const {
    return BadInput(where, ": ", key, key.empty() ? "" : ": ", pieces...);
  }

  Kind kind = Kind::kNull;
  std::string key;    // As written. A list's items have the list's.
  std::string text;   // A scalar's, without surrounding space.
  std::string where;  // "recipe.yaml:7"
  std::vector<Node> children;
  bool quoted = false;  // So that "1" is text.
};

// A key as Temper spells it: "Batch-Size" is "batch_size".
std::string KeyName(std::string_view key);

// Reads a file whose top level is a map. INVALID_ARGUMENT, naming `file` and
// the line, for bad syntax, a repeated key, or a document past the limits on
// size, depth and the number of values.
absl::StatusOr<Node> ParseDocument(std::string_view file,
                                   std::string_view bytes);

// Sets the dotted `path` of the map `root` to the YAML in `value`. Errors about
// that value will name `where`.
absl::Status SetPath(Node& root, std::string_view path, std::string_view value,
                     std::string_view where);

// `node` as one line of YAML that reads back the same. It is also JSON, in
// which every scalar is a string.
std::string ToYaml(const Node& node);

}  // namespace temper::formats
