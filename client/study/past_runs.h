// The runs of a search, as settings and a score: from a campaign, or a table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/stats/settings_table.h"
#include "temper/v1/resources.pb.h"

namespace temper::client {

struct PastRun {
  stats::Settings settings;
  std::optional<double> score;
  int runs = 1;  // How many the score is the mean of.
};

struct PastRuns {
  std::string metric;
  bool lower_is_better = false;
  std::vector<PastRun> rows;
  std::vector<std::string> ignored;  // Columns that are not settings.
  std::vector<std::string> notes;    // How doubtful cells were read.
};

// Reads CSV, JSON Lines or a JSON list. Every column but `metric`, those in
// `ignore` and the bookkeeping of W&B and Optuna is a setting. A metric that is
// empty or not finite is no score. INVALID_ARGUMENT names the line.
absl::StatusOr<PastRuns> ReadPastRuns(const Path& path,
                                      const std::string& metric,
                                      const std::vector<std::string>& ignore);

// One row for each PR that has the metric, from its public and first held-out
// runs. All PRs share those topologies, and replicates go to the lucky.
PastRuns PastRunsOf(const std::vector<v1::Pr>& prs, const v1::TaskSpec& task,
                    const std::string& metric);

}  // namespace temper::client
