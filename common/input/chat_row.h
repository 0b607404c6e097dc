// One row of a user's text, under any of the usual field names: OpenAI's,
// Alpaca's or ShareGPT's. docs/your-data.md lists them.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/files.h"
#include "common/input/records.h"
#include "common/json_file.h"

namespace temper {

// {"messages": [{"role", "content"}...]} or {"text"}.
absl::StatusOr<Json> ReadChatRow(const Json& record);

// What the record asks, with its input or context after a blank line. Empty if
// nothing.
std::string PromptOf(const Json& record);
std::string SystemPromptOf(const Json& record);

// Gives `take` each row of a training file, all of which have something to
// learn.
absl::Status ReadTrainingRows(const Path& path, const TakeRecord& take);

}  // namespace temper
