#include "common/base/tool.h"

#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/base/subprocess.h"
#include "common/base/text.h"

namespace temper {

absl::StatusOr<Path> FindTool(const std::string& name) {
  const std::vector<std::string> folders =
      absl::StrContains(name, '/')
          ? std::vector<std::string>{"."}
          : absl::StrSplit(Env("PATH"), ':', absl::SkipEmpty());
  for (const std::string& folder : folders) {
    Path path = Path(folder) / name;
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return absl::FailedPreconditionError(
      absl::StrCat("cannot find ", name, "; install it, or put it on PATH"));
}

absl::StatusOr<std::string> RunTool(ToolCall call) {
  constexpr size_t kMaxOutputBytes = 64 << 20;
  const std::string name = call.command[0];
  ASSIGN_OR_RETURN(call.command[0], FindTool(name));
  call.environment.insert({{"TEMPER_TOKEN", ""}, {kGitHubTokenVariable, ""}});
  ASSIGN_OR_RETURN(const auto scratch, ScratchFolder::In(CacheFolder()));
  const Path output = scratch.path() / "output";
  const Path errors = scratch.path() / "errors";
  ASSIGN_OR_RETURN(const auto process,
                   Subprocess::Start({.command = call.command,
                                      .environment = call.environment,
                                      .output = output,
                                      .errors = errors}));
  const absl::Time deadline = SteadyNow() + call.timeout;
  std::optional<int> code;
  while (!(code = process->Wait(absl::Milliseconds(100)))) {
    if (!StopRequested() && SteadyNow() < deadline) continue;
    process->Stop(absl::Seconds(1));  // So that it can remove its lock files.
    if (StopRequested()) return absl::CancelledError("interrupted");
    return absl::DeadlineExceededError(absl::StrCat(
        name, " took longer than ", absl::FormatDuration(call.timeout)));
  }
  if (*code == 0) return ReadFile(output, kMaxOutputBytes);
  const std::string said =
      absl::StrJoin(absl::StrSplit(ReadFile(errors, 1 << 20).value_or(""), '\n',
                                   absl::SkipWhitespace()),
                    " ");
  return absl::AbortedError(
      said.empty() ? absl::StrCat(name, " exited with code ", *code)
                   : Shorten(Printable(said), 400));
}

std::string ShellWord(std::string_view word) {
  return "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'";
}

std::string LastLine(std::string_view output) {
  output = absl::StripAsciiWhitespace(output);
  output.remove_prefix(output.rfind('\n') + 1);
  return Shorten(Printable(output), 400);
}

}  // namespace temper
