// A table of past runs, such as an export from W&B or Optuna.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/analysis/past_runs.h"
#include "common/base/files.h"

namespace temper::client {

// Reads CSV, JSON Lines or a JSON list. Every column but `metric`, those in
// `ignore` and the bookkeeping of W&B and Optuna is a setting. A metric that is
// empty or not finite is no score. INVALID_ARGUMENT names the line.
absl::StatusOr<analysis::PastRuns> ReadPastRuns(
    const Path& path, const std::string& metric,
    const std::vector<std::string>& ignore);

}  // namespace temper::client
