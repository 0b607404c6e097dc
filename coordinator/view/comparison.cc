#include "coordinator/view/comparison.h"

#include <algorithm>
#include <cmath>

#include "common/api/names.h"
#include "common/base/status.h"
#include "common/spec/campaign_differences.h"
#include "common/spec/scoring_keys.h"
#include "common/stats/paired.h"
#include "common/stats/sample.h"

namespace temper::coordinator {
namespace {

struct Counted {
  int run;
  double score;
};

// By topology.
std::map<int, Counted> CountedRuns(const View& view, const v1::Pr& pr,
                                   const v1::TaskSpec& task) {
  std::map<int, Counted> runs;
  const v1::Pr shown = view.Of(pr);
  for (const v1::Run& run : shown.runs()) {
    const auto score = api::CountedScore(task, run.outcome());
    if (score && run.split() == v1::SPLIT_HELDOUT) {
      runs[run.replicate()] = {run.id(), *score};
    }
  }
  return runs;
}

// A run's results by independent unit, whose mean is the metric. Empty if there
// are none.
std::vector<double> UnitsOf(const v1::Detail& detail,
                            const std::string& metric) {
  auto series = detail.items().find(metric + "_by_unit");
  if (series == detail.items().end()) series = detail.items().find(metric);
  if (series == detail.items().end()) return {};
  return {series->second.values().begin(), series->second.values().end()};
}

absl::Status NeedsReplicates(std::string_view metric) {
  return absl::FailedPreconditionError(absl::StrCat(
      "they have one pair of held-out runs, with no per-item results",
      metric.empty() ? "" : " of ", metric,
      "; give both more runs with `temper replicate`"));
}

// Compares two runs of one topology by the items of every factor of the score.
absl::StatusOr<v1::Comparison> CompareRuns(
    const v1::Run& a, const v1::Run& b, const v1::Campaign& campaign,
    const Store& store, const stats::ComparisonOptions& options) {
  if (!a.outcome().has_score() || !b.outcome().has_score()) {
    return NeedsReplicates("");
  }
  const v1::TaskSpec& task = campaign.task();
  std::vector<std::string> names = {task.paired_metric()};
  if (!task.factors_option().empty()) {
    const auto& listed =
        campaign.options().at(task.factors_option()).names().names();
    names.assign(listed.begin(), listed.end());
  }
  ASSIGN_OR_RETURN(const v1::Detail first, store.DetailOf(a.id()));
  ASSIGN_OR_RETURN(const v1::Detail second, store.DetailOf(b.id()));
  std::vector<stats::PairedFactor> factors;
  double scale = 1;
  for (const std::string& name : names) {
    stats::PairedFactor factor{UnitsOf(first, name), UnitsOf(second, name)};
    const auto value = api::CountedMetric(task, a.outcome(), name);
    // An evaluator's metric need not be the mean of its items.
    if (factor.a.size() > 1 && factor.a.size() == factor.b.size() &&
        (name == task.paired_metric() ||
         (value && std::abs(stats::MeanOf(factor.a).value - *value) < 1e-6))) {
      factors.push_back(std::move(factor));
      continue;
    }
    // A factor that is the same in both only scales the difference.
    if (!value || value != api::CountedMetric(task, b.outcome(), name)) {
      return NeedsReplicates(name);
    }
    scale *= *value;
  }
  if (factors.empty()) return NeedsReplicates("");
  for (double& item : factors[0].a) item *= scale;
  for (double& item : factors[0].b) item *= scale;
  return factors.size() == 1
             ? stats::CompareItems(factors[0].a, factors[0].b, options)
             : stats::CompareProducts(factors, options);
}

absl::Status CheckPairable(const v1::Pr& a, const v1::Campaign& of_a,
                           const v1::Pr& b, const v1::Campaign& of_b) {
  const std::string where =
      absl::StrCat("PR ", a.number(), " is in ", a.campaign(), " and PR ",
                   b.number(), " in ", b.campaign());
  if (of_a.secret() != of_b.secret()) {
    return BadInput(where,
                    ", so their scores cannot be paired; only a clone has "
                    "another campaign's held-out problems");
  }
  if (spec::ScoreFactors(of_a) != spec::ScoreFactors(of_b)) {
    return BadInput(where, ", whose scores are products of different metrics");
  }
  return absl::OkStatus();
}

v1::Comparison PublicPart(v1::Comparison c) {
  // Identical differences, as between two recipes that always score 0, have
  // zero sample variance. That does not show that there is no noise.
  if (c.detectable() < 1e-9) c.set_verdict("cannot tell");
  c.set_difference(Rounded(c.difference()));
  c.mutable_interval()->set_low(Rounded(c.interval().low()));
  c.mutable_interval()->set_high(Rounded(c.interval().high()));
  c.set_detectable(Rounded(c.detectable()));
  if (c.has_mcnemar_p()) c.set_mcnemar_p(Rounded(c.mcnemar_p()));
  return c;
}

}  // namespace

absl::StatusOr<v1::Comparison> ComparePrs(const View& view, const Store& store,
                                          const v1::Pr& a, const v1::Pr& b,
                                          double margin) {
  if (a.number() == b.number()) return BadInput("name two different PRs");
  RETURN_IF_ERROR(stats::CheckMargin(margin));
  const v1::Campaign& campaign = view.state().campaigns().at(a.campaign());
  const v1::Campaign& other = view.state().campaigns().at(b.campaign());
  RETURN_IF_ERROR(CheckPairable(a, campaign, b, other));
  const auto published = [&](const v1::Comparison& whole) {
    v1::Comparison shown = PublicPart(whole);
    for (std::string& key :
         spec::ScoringDifferences(campaign, other, v1::SPLIT_HELDOUT)) {
      shown.add_campaigns_differ(std::move(key));
    }
    return shown;
  };
  // A finer margin would let a caller read the interval beyond three decimals.
  const stats::ComparisonOptions options{Rounded(margin),
                                         campaign.task().lower_is_better()};
  const auto theirs = CountedRuns(view, b, campaign.task());
  std::vector<double> differences;
  std::pair<int, int> last;
  for (const auto& [topology, own] : CountedRuns(view, a, campaign.task())) {
    if (!theirs.contains(topology)) continue;
    differences.push_back(theirs.at(topology).score - own.score);
    last = {own.run, theirs.at(topology).run};
  }
  if (differences.size() > 1) {
    return published(stats::CompareReplicates(differences, options));
  }
  if (differences.empty()) {
    return absl::FailedPreconditionError(
        "they have no pair of held-out runs with the same seeds yet");
  }
  const auto& runs = view.state().runs();
  ASSIGN_OR_RETURN(const v1::Comparison items,
                   CompareRuns(runs.at(last.first), runs.at(last.second),
                               campaign, store, options));
  return published(items);
}

}  // namespace temper::coordinator
