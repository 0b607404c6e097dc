#include "worker/runner/sandbox/supervision.h"

#include <fcntl.h>

#include <algorithm>
#include <iostream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "common/base/files.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/subprocess.h"
#include "common/base/text.h"
#include "common/base/tool.h"
#include "common/formats/document.h"
#include "common/run/adapter_folder.h"
#include "common/spec/estimate.h"
#include "worker/runner/model/io/foreign_weights.h"
#include "worker/runner/model/io/safetensors.h"
#include "worker/runner/ops/stopwatch.h"
#include "worker/runner/sandbox/footprint.h"
#include "worker/runner/sandbox/view.h"

namespace temper::sandbox {
namespace {

namespace fs = std::filesystem;

constexpr int kMostProcesses = 1024;
constexpr int64_t kFullDiskBytes = 64 << 20;
// A longer gap between two looks at a program means that the job was suspended,
// which is not the program's time.
constexpr absl::Duration kLongestLap = absl::Seconds(10);
constexpr std::string_view kFaultPayload = "temper/program-fault";
constexpr const char* kSaid = "said.txt";

// Copies what the program prints into the run's log, which it cannot touch.
class Relay {
 public:
  explicit Relay(File file) : file_(std::move(file)) {}

  void Pass() {
    while (passed_ < kMaxLogBytes / 2) {
      const std::string piece = file_.Read(1 << 16).value_or("");
      if (piece.empty()) return;
      passed_ += piece.size();
      std::cerr << piece;
      tail_ =
          (tail_ + piece)
              .substr(std::max<int64_t>(tail_.size() + piece.size() - 1000, 0));
    }
  }

  std::string last_line() const { return LastLine(tail_); }

 private:
  File file_;
  int64_t passed_ = 0;
  std::string tail_;
};

absl::Status CheckLimits(const v1::Sandbox& limits, const Footprint& used) {
  if (used.memory_bytes > limits.memory_bytes()) {
    return ProgramError("exceeded the memory limit of " +
                        spec::FormatBytes(limits.memory_bytes()));
  }
  if (used.disk_bytes > limits.disk_bytes()) {
    return ProgramError("exceeded the disk limit of " +
                        spec::FormatBytes(limits.disk_bytes()));
  }
  if (!used.measurable) {
    return ProgramError("wrote too many files, or hid some");
  }
  if (used.processes <= kMostProcesses) return absl::OkStatus();
  return ProgramError(
      absl::StrCat("started more than ", kMostProcesses, " processes"));
}

absl::Status Supervise(const std::vector<std::string>& command,
                       const v1::Sandbox& limits,
                       const Supervision& supervision) {
  const auto& [time_limit, folder, stage, progress] = supervision;
  // temper-keeper exits only once every process in the sandbox is gone.
  ASSIGN_OR_RETURN(const auto process,
                   Subprocess::Start({.command = command,
                                      .output = folder / kSaid,
                                      .keep_tree = true,
                                      .bare = true}));
  ASSIGN_OR_RETURN(File said, File::Open(folder / kSaid, O_RDONLY));
  Relay relay(std::move(said));
  absl::Duration used;
  std::optional<int> code;
  for (absl::Duration pause = absl::Milliseconds(100); !code;) {
    const ops::Stopwatch lap;
    code = process->Wait(pause);
    relay.Pass();
    const ops::Stopwatch monitoring;
    progress(
        {stage, absl::ToInt64Seconds(used), absl::ToInt64Seconds(time_limit)});
    RETURN_IF_ERROR(
        CheckLimits(limits, MeasureFootprint(process->pid(), folder)));
    used += lap.Elapsed() > kLongestLap ? pause : lap.Elapsed();
    // Limit the monitoring to about a fifth of a core.
    pause = std::clamp(4 * monitoring.Elapsed(), absl::Milliseconds(100),
                       absl::Seconds(2));
    if (code || used <= time_limit) continue;
    return ProgramError("was stopped at the time limit of " +
                        FormatSeconds(absl::ToDoubleSeconds(time_limit)));
  }
  if (*code == 0) return absl::OkStatus();
  if (FreeDiskBytes(folder) < kFullDiskBytes) {
    return absl::ResourceExhaustedError("the disk is full");
  }
  // Every exit code counts as the program's failure. If some code caused a
  // retry, a program could discard the runs that went badly.
  return ProgramError(
      absl::StrCat("exited with code ", *code, ": ", relay.last_line()));
}

// A link could point at what the sandbox hid, and a pipe would block its
// reader.
absl::Status CheckOutput(const Path& output) {
  for (const std::string& name : ListFolder(output)) {
    std::error_code unreadable;
    const fs::file_status status =
        fs::symlink_status(output / name, unreadable);
    const std::string shown = Shorten(Printable(name), 80);
    if (!fs::is_regular_file(status) && !fs::is_directory(status)) {
      return ProgramError("left " + shown +
                          ", which is a link or a special file");
    }
    if ((name == model::kShardIndexFile || name == run::kAdapterConfigFile) &&
        !ReadFile(output / name, formats::kMaxDocumentBytes).ok()) {
      return ProgramError("left " + shown +
                          ", which is too large or cannot be read");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ProgramError(std::string_view message) {
  absl::Status status = absl::PermissionDeniedError(message);
  status.SetPayload(kFaultPayload, {});
  return status;
}

bool IsProgramError(const absl::Status& status) {
  return status.GetPayload(kFaultPayload).has_value();
}

absl::Status RunInSandbox(
    const Order& order, const Supervision& supervision,
    const std::function<absl::Status(const Path&)>& take) {
  const Path& folder = supervision.folder;
  // These two cope with folders of any depth and any mode.
  const auto clear = [&] {
    RunTool({{"chmod", "-R", "u+rwX", folder}}).IgnoreError();
    RunTool({{"rm", "-rf", folder}}).IgnoreError();
  };
  clear();
  const absl::Cleanup clear_at_last = clear;
  ASSIGN_OR_RETURN(const auto command, LayOutSandbox(order, folder));
  RETURN_IF_ERROR(Supervise(command, order.sandbox, supervision));
  RETURN_IF_ERROR(CheckOutput(folder / kOutputFolder));
  return take(folder / kOutputFolder);
}

}  // namespace temper::sandbox
