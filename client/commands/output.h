// A command's result, on standard output.
#pragma once

#include <string_view>

#include "common/api/records_json.h"
#include "common/base/status.h"

namespace temper::client {

struct OutputFormat {
  bool json = false;
};

// Prints `json` or `text`, whichever was asked for. An error if that fails, as
// on a full disk.
absl::Status Emit(OutputFormat format, const Json& json, std::string_view text);

// Prints unsanitized. For a file whose own format escapes users' text.
absl::Status EmitAsItIs(std::string_view text);

}  // namespace temper::client
