#include "coordinator/view/comparison.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/status.h"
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

// The run's per-item scores, scaled by the score's other factors so that their
// mean is the score. Empty if the score is proportional to no per-item metric.
absl::StatusOr<std::vector<double>> ItemsOf(const v1::Run& run,
                                            const v1::Campaign& campaign,
                                            const Store& store) {
  const v1::TaskSpec& task = campaign.task();
  std::vector<double> items;
  double scale = 1;
  bool proportional = task.factors_option().empty();
  if (!run.outcome().has_score()) return items;
  if (!proportional) {
    for (const std::string& name :
         campaign.options().at(task.factors_option()).names().names()) {
      const auto factor = run.outcome().metrics().find(name);
      if (factor == run.outcome().metrics().end()) return items;
      proportional = proportional || name == task.paired_metric();
      if (name != task.paired_metric()) scale *= factor->second;
    }
  }
  ASSIGN_OR_RETURN(const v1::Detail detail, store.DetailOf(run.id()));
  auto series = detail.items().find(task.paired_metric() + "_by_unit");
  if (series == detail.items().end()) {
    series = detail.items().find(task.paired_metric());
  }
  if (!proportional || series == detail.items().end()) return items;
  for (const double value : series->second.values()) {
    items.push_back(scale * value);
  }
  return items;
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
  if (a.campaign() != b.campaign()) {
    return BadInput("PR ", a.number(), " is in ", a.campaign(), " and PR ",
                    b.number(), " in ", b.campaign(),
                    ", so their scores cannot be paired");
  }
  if (a.number() == b.number()) return BadInput("name two different PRs");
  RETURN_IF_ERROR(stats::CheckMargin(margin));
  const v1::Campaign& campaign = view.state().campaigns().at(a.campaign());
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
    return PublicPart(stats::CompareReplicates(differences, options));
  }
  if (differences.empty()) {
    return absl::FailedPreconditionError(
        "they have no pair of held-out runs with the same seeds yet");
  }
  ASSIGN_OR_RETURN(const auto first, ItemsOf(view.state().runs().at(last.first),
                                             campaign, store));
  ASSIGN_OR_RETURN(
      const auto second,
      ItemsOf(view.state().runs().at(last.second), campaign, store));
  if (first.size() > 1 && first.size() == second.size()) {
    return PublicPart(stats::CompareItems(first, second, options));
  }
  return absl::FailedPreconditionError(
      "they have one pair of held-out runs, with no per-item results; give "
      "both more runs with `temper replicate`");
}

}  // namespace temper::coordinator
