// Searches drawn from a table of real runs, which record_runs.py writes.
#pragma once

#include "absl/status/statusor.h"
#include "common/base/files.h"

namespace temper {

// Prints the figures of both rankings, and of pruning. Returns whether pruning
// meets its target.
absl::StatusOr<bool> BenchReplayed(const Path& table, int searches);

}  // namespace temper
