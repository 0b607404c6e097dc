// Running another program, such as git or sbatch, to completion.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/files.h"

namespace temper {

// The path of the program `name` on PATH. FAILED_PRECONDITION if there is none.
absl::StatusOr<Path> FindTool(const std::string& name);

struct ToolCall {
  std::vector<std::string> command;  // The first word is looked for on PATH.
  std::map<std::string, std::string> environment;  // As for Subprocess.
  absl::Duration timeout = absl::Minutes(1);
};

// Returns its standard output, of up to 64 MiB. It is not given Temper's own
// tokens. ABORTED, with the end of its standard error, if it fails;
// DEADLINE_EXCEEDED or CANCELLED if it had to be killed.
absl::StatusOr<std::string> RunTool(ToolCall call);

// `word`, quoted for a POSIX shell.
std::string ShellWord(std::string_view word);

// The last non-blank line of `output`, fit for an error message.
std::string LastLine(std::string_view output);

}  // namespace temper
