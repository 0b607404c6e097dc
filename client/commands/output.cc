#include "client/commands/output.h"

#include <cstdio>

#include "absl/strings/str_format.h"
#include "common/base/text.h"

namespace temper::client {

absl::Status Emit(OutputFormat format, const Json& json,
                  std::string_view text) {
  return EmitAsItIs(format.json ? DumpJson(json, 2) + "\n"
                                : PrintableLines(text));
}

absl::Status EmitAsItIs(std::string_view text) {
  const int written = absl::PrintF("%s", text);
  if (written >= 0 && std::fflush(stdout) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write the output");
}

}  // namespace temper::client
