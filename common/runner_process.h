// One temper-runner, seen from outside. The daemon and the CLI both use it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/checkpoint_folder.h"
#include "common/clock.h"
#include "common/subprocess.h"
#include "temper/v1/job.pb.h"

namespace temper {

// Not thread-safe. Destroying it kills the runner, and keeps its folder and its
// checkpoints.
class RunnerProcess {
 public:
  struct Options {
    Path program;
    std::string command = "run";
    Path folder;      // Must exist.
    int threads = 0;  // Over all ranks. 0 for every core.
    int ranks = 1;
    // One for each rank, as indices into this process's. None for the CPU.
    std::vector<int> gpus;
    bool recompute = false;
    int halvings = 0;                // Of the micro-batch, to start with.
    std::vector<std::string> flags;  // More for the runner.
    // Where runs keep their checkpoints. If empty, in `folder`.
    Path checkpoints;
    double checkpoint_seconds = 600;
    // A training step may take this long, and anything else ten times as long.
    double stall_seconds = 600;
    double time_limit_seconds = 0;  // 0 for none.
    const Clock* clock = nullptr;   // By default, the system's.
  };

  static absl::StatusOr<RunnerProcess> Start(const Options& options,
                                             const v1::Job& job);

  // Nothing if it is still running after `timeout`. A runner that runs out of
  // memory is started again with micro-batches of half the size. One that dies,
  // stalls, or exits without a result, gives FAILURE_INFRASTRUCTURE, and one
  // past its time limit FAILURE_TIME_LIMIT. Any result but the first kind
  // removes the checkpoints.
  std::optional<v1::Result> Wait(absl::Duration timeout);

  // Cheap. If true, Wait has something to do.
  bool HasExited() const {
    return process_->Wait(absl::ZeroDuration()).has_value();
  }

  // For a run that will not be tried again: kills it and removes its
  // checkpoints.
  void Abandon();

  v1::Progress progress() const;

  // Grows each time that it runs out of memory.
  int halvings() const { return options_.halvings; }

 private:
  explicit RunnerProcess(Options options) : options_(std::move(options)) {}

  absl::Status Launch();
  std::optional<v1::Result> KillIfLate();
  absl::Time Now() const;

  Options options_;
  std::optional<CheckpointFolder> checkpoints_;
  std::unique_ptr<Subprocess> process_;
  std::string last_progress_;
  absl::Time last_change_;
  absl::Time start_;
};

// Up to `max_bytes` of the output of the runner in `folder`, from `offset`.
std::string ReadRunLog(const Path& folder, int64_t offset, size_t max_bytes);

// The result of a run that failed.
v1::Result FailedResult(v1::Failure failure, std::string_view reason);

}  // namespace temper
