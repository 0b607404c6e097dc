// What the prepare stage hands to the train stage.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/files.h"
#include "common/json_file.h"
#include "worker/text/tokenizer.h"

namespace temper {

struct Row {
  // A text alone is one turn of the assistant's.
  std::vector<Message> Turns() const;

  // A user's row in one of the formats. A text alone is always a document.
  Row As(const std::string& wanted) const;

  // "chat", "plain", or "documents", which has no prompt. A user's rows have
  // none, and serve for all.
  std::string format;
  std::string prompt;
  std::string answer;
  std::vector<Message> messages;  // In place of both, for any other chat.
};

// From what ReadChatRow gives.
Row RowFrom(const Json& json);

// One JSON object a line. docs/trainers.md has the keys.
std::string WriteRow(const Row& row);
absl::StatusOr<Row> ParseRow(std::string_view line);
absl::Status WriteRows(const Path& path, const std::vector<Row>& rows);

}  // namespace temper
