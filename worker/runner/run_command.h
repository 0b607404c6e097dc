// One command on one run folder, from starting its ranks to writing its result.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/files.h"
#include "worker/ops/placement.h"
#include "worker/tasks/task.h"

namespace temper {

struct RunOptions {
  std::string command;  // See Execute.
  Path folder;
  int threads = 1;  // For each rank.
  int ranks = 1;
  double rank_timeout_seconds = 300;  // See LaunchRanks.
  bool gpu = false;
  bool share_gpus = false;         // Whether ranks may outnumber the cards.
  int64_t memory_limit_bytes = 0;  // For each rank. 0 for none.
  Placement placement;             // Less its device and type.
  Path checkpoints;
  double checkpoint_seconds = 600;
};

// Returns whether the command succeeded. Either way its result is in the
// folder. An error means that there is none.
absl::StatusOr<bool> RunCommand(RunOptions options,
                                const std::vector<KnownTask>& tasks);

// The most that this process has held on `device`.
int64_t PeakBytes(c10::Device device);

}  // namespace temper
