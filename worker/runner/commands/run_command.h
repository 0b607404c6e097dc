// One command on one run folder, from starting its ranks to writing its result.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/run/runner_command.h"
#include "worker/runner/ops/placement.h"
#include "worker/runner/task/task.h"

namespace temper::commands {

struct RunOptions {
  run::RunnerCommand command = run::RunnerCommand::kRun;
  Path folder;
  int threads = 1;  // For each rank.
  int ranks = 1;
  double rank_timeout_seconds = 300;  // See LaunchRanks.
  bool gpu = false;
  bool share_gpus = false;         // Whether ranks may outnumber the cards.
  int64_t memory_limit_bytes = 0;  // For each rank. 0 for none.
  ops::Placement placement;        // Its device and type are set by each rank.
  Path checkpoints;
  double checkpoint_seconds = 600;
};

// Returns whether the command succeeded. Either way its result is in the
// folder. An error means that there is none.
absl::StatusOr<bool> RunCommand(RunOptions options,
                                const std::vector<task::KnownTask>& tasks);

}  // namespace temper::commands
