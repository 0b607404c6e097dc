// One turn of a user's chat, in OpenAI's form or ShareGPT's.
#pragma once

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/base/json_file.h"
#include "common/formats/record.h"

namespace temper::formats {

// {"role", "content"}, where the role is system, user, assistant or tool. An
// assistant's turn may add "reasoning_content", "tool_calls" and "train":
// false, and a tool's "name" and "tool_call_id".
absl::StatusOr<Json> ReadTurn(const Json& written, FieldNames* ignored);

// Whether the flags of a turn or a row, such as `train` and `weight`, say to
// train on it. Nothing if it has none.
absl::StatusOr<std::optional<bool>> TakeTrainFlag(Record& record);

// Refuses a turn or a row that has a field which changes its meaning, and which
// Temper cannot honour, such as `images`.
absl::Status RefuseUnsupportedFields(const Json& record);

// The end of a message about such a field: how to leave it out on purpose.
std::string HowToIgnore(std::string_view field);

}  // namespace temper::formats
