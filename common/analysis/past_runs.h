// The runs of a search, as settings and a score.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/stats/settings_table.h"
#include "temper/v1/resources.pb.h"

namespace temper::analysis {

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

// INVALID_ARGUMENT unless `metric` is "score" or one of the task's.
absl::Status CheckMetric(const v1::TaskSpec& task, const std::string& metric);

// One row for each PR that has the metric, from its public and first held-out
// runs. All PRs share those topologies, and replicates go to the lucky.
PastRuns PastRunsOf(const std::vector<v1::Pr>& prs, const v1::TaskSpec& task,
                    const std::string& metric);

}  // namespace temper::analysis
