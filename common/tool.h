// Running another program, such as git or sbatch, to its end.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/files.h"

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

// `word` as a POSIX shell takes it literally.
std::string ShellWord(std::string_view word);

// The last line of `output` that says anything, fit for a message.
std::string LastLine(std::string_view output);

}  // namespace temper
