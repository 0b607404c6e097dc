// A command's result, on standard output.
#pragma once

#include <string_view>

#include "client/commands/commands.h"
#include "common/records_json.h"
#include "common/status.h"

namespace temper {

// Prints `json` or `text`, whichever was asked for. An error if that fails, as
// on a full disk.
absl::Status Emit(const Arguments& arguments, const Json& json,
                  std::string_view text);

// For a file's contents, whose own format keeps users' text harmless.
absl::Status EmitAsItIs(std::string_view text);

}  // namespace temper
