#include "common/analysis/past_runs.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "common/api/names.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/spec/recipe_identity.h"

namespace temper::analysis {
namespace {

struct FirstResults {
  std::optional<double> open;
  std::optional<double> secret;
};

FirstResults FirstResultsOf(const v1::Pr& pr, const v1::TaskSpec& task,
                            const std::string& metric) {
  FirstResults results;
  for (const v1::Run& run : pr.runs()) {
    const auto value = api::CountedMetric(task, run.outcome(), metric);
    if (run.split() == v1::SPLIT_HELDOUT && run.replicate() == 0) {
      results.secret = value;
    } else if (run.split() == v1::SPLIT_PUBLIC &&
               !spec::CanAimAtPublic(pr.recipe())) {
      results.open = value;
    }
  }
  return results;
}

}  // namespace

absl::Status CheckMetric(const v1::TaskSpec& task, const std::string& metric) {
  std::vector<std::string> known = {"score"};
  for (const v1::MetricSpec& spec : task.metrics()) {
    known.push_back(spec.name());
  }
  if (std::ranges::count(known, metric) == 0) {
    return BadInput("there is no metric '", metric, "'; ",
                    Suggest(metric, known));
  }
  return absl::OkStatus();
}

PastRuns PastRunsOf(const std::vector<v1::Pr>& prs, const v1::TaskSpec& task,
                    const std::string& metric) {
  double public_ease = 0;
  int pairs = 0;
  for (const v1::Pr& pr : prs) {
    const auto [open, secret] = FirstResultsOf(pr, task, metric);
    if (open && secret) {
      public_ease += (*open - *secret - public_ease) / ++pairs;
    }
  }
  PastRuns past{metric, metric == "score"
                            ? task.lower_is_better()
                            : absl::StrContains(metric, "loss") ||
                                  absl::StrContains(metric, "drift")};
  for (const v1::Pr& pr : prs) {
    const auto [open, secret] = FirstResultsOf(pr, task, metric);
    const int runs = int{open.has_value()} + int{secret.has_value()};
    if (runs == 0) continue;
    past.rows.push_back(
        {spec::TrainingSettings(pr.recipe()),
         ((open ? *open - public_ease : 0) + secret.value_or(0)) / runs, runs});
  }
  return past;
}

}  // namespace temper::analysis
