#include "common/runner_process.h"

#include <fcntl.h>
#include <sched.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "common/home.h"
#include "common/run_folder.h"
#include "common/status.h"
#include "common/text.h"

namespace temper {
namespace {

std::string DescribeExit(int code) {
  if (code <= 128) {
    return absl::StrCat("the runner exited with code ", code,
                        " and no result; see its log");
  }
  return absl::StrCat(
      "the runner was ended by signal ", code - 128, " (",
      strsignal(code - 128), ")",
      code - 128 == SIGKILL ? "; the machine may be out of memory" : "");
}

}  // namespace

absl::StatusOr<RunnerProcess> RunnerProcess::Start(const Options& options,
                                                   const v1::Job& job) {
  RETURN_IF_ERROR(WriteMessage(options.folder / kJobFile, job,
                               {.secret = true, .sync = false}));
  const int threads = options.threads > 0 ? options.threads : AvailableCores();
  std::vector<std::string> command;
  if (options.ranks > 1) {
    command = {SiblingProgram("temper-mpiexec"), "-n",
               absl::StrCat(options.ranks)};
  }
  command.insert(command.end(),
                 {options.program, options.command, options.folder, "--threads",
                  absl::StrCat(std::max(1, threads / options.ranks)), "--ranks",
                  absl::StrCat(options.ranks)});
  ASSIGN_OR_RETURN(
      auto process,
      Subprocess::Start(
          {.command = command,
           .environment = {{"TEMPER_TOKEN", ""},
                           // Ranks talk through shared memory only.
                           {"UCX_TLS", "self,sm"}},
           .output = options.folder / kLogFile}));
  return RunnerProcess(options.folder, std::move(process));
}

std::optional<v1::Result> RunnerProcess::Wait(absl::Duration timeout) {
  const std::optional<int> code = process_->Wait(timeout);
  if (!code) return std::nullopt;
  v1::Result result;
  // A score counts only after a clean exit; a stated failure, after any.
  if (ReadMessage(folder_ / kResultFile, result).ok() &&
      (*code == 0 || result.outcome().failure() != v1::FAILURE_UNSPECIFIED)) {
    return result;
  }
  return FailedResult(v1::FAILURE_INFRASTRUCTURE, DescribeExit(*code));
}

v1::Progress RunnerProcess::progress() const {
  v1::Progress progress;
  if (!ReadMessage(folder_ / kProgressFile, progress).ok()) {
    progress.set_stage("start");
  }
  return progress;
}

std::string RunnerProcess::ReadLog(int64_t offset, size_t max_bytes) const {
  auto file = File::Open(folder_ / kLogFile, O_RDONLY);
  if (!file.ok() || !file->Seek(offset).ok()) return "";
  return file->Read(max_bytes).value_or("");
}

v1::Result FailedResult(v1::Failure failure, std::string_view reason) {
  v1::Result result;
  result.mutable_outcome()->set_failure(failure);
  result.mutable_outcome()->set_reason(Printable(reason.substr(0, 2000)));
  return result;
}

int AvailableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores)
                                                          : 1;
}

}  // namespace temper
