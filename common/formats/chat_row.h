// One row of a user's text, under any of the usual field names: OpenAI's,
// Alpaca's or ShareGPT's. docs/your-data.md lists them.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/json_file.h"
#include "common/formats/records.h"

namespace temper::formats {

// {"messages": [{"role", "content"}...]} or {"text"}.
absl::StatusOr<Json> ReadChatRow(const Json& record);

// What the record asks, with its input or context after a blank line. Empty if
// nothing.
std::string PromptOf(const Json& record);
std::string SystemPromptOf(const Json& record);

// Passes each row of a training file to `take`. A row with no text to train on
// is an error.
absl::Status ReadTrainingRows(const Path& path, const TakeRecord& take);

// The columns that a table of such rows needs.
Columns ChatColumns();

}  // namespace temper::formats
