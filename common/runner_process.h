// One temper-runner, seen from outside. The daemon and the CLI both use it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/files.h"
#include "common/subprocess.h"
#include "temper/v1/job.pb.h"

namespace temper {

// Not thread-safe. Destroying it kills the runner and keeps its folder.
class RunnerProcess {
 public:
  struct Options {
    Path program;
    std::string command = "run";
    Path folder;      // Must exist.
    int threads = 0;  // Over all ranks. 0 for every core.
    int ranks = 1;
  };

  static absl::StatusOr<RunnerProcess> Start(const Options& options,
                                             const v1::Job& job);

  // Nothing if it is still running after `timeout`. A runner that dies, or
  // exits without a result, gives FAILURE_INFRASTRUCTURE.
  std::optional<v1::Result> Wait(absl::Duration timeout);

  v1::Progress progress() const;

  // Up to `max_bytes` of its output, from `offset`.
  std::string ReadLog(int64_t offset, size_t max_bytes) const;

 private:
  RunnerProcess(Path folder, std::unique_ptr<Subprocess> process)
      : folder_(std::move(folder)), process_(std::move(process)) {}

  Path folder_;
  std::unique_ptr<Subprocess> process_;
};

// The result of a run that failed.
v1::Result FailedResult(v1::Failure failure, std::string_view reason);

// The cores that this process may use.
int AvailableCores();

}  // namespace temper
