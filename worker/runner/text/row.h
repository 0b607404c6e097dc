// What the prepare stage hands to the train stage.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/json_file.h"
#include "worker/runner/text/tokenizer.h"

namespace temper::text {

struct Row {
  // A row without a prompt is one assistant turn.
  std::vector<Message> Turns() const;

  // A user's row in one of the formats. A row without a prompt is always a
  // document.
  Row As(const std::string& wanted) const;

  // "chat", "plain", or "documents", which has no prompt. Empty in a user's
  // rows, which can take any format.
  std::string format;
  std::string prompt;
  std::string answer;
  // Replaces `prompt` and `answer` in a chat with other turns.
  std::vector<Message> messages;
};

// From what ReadChatRow gives.
Row RowFrom(const Json& json);

// One JSON object a line. docs/trainers.md has the keys.
std::string WriteRow(const Row& row);
absl::StatusOr<Row> ParseRow(std::string_view line);
absl::Status WriteRows(const Path& path, const std::vector<Row>& rows);

}  // namespace temper::text
