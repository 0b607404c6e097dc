#include "coordinator/view/item_pairs.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/match.h"
#include "common/api/names.h"
#include "common/base/status.h"
#include "common/spec/damage.h"
#include "common/spec/scoring_keys.h"
#include "common/stats/sample.h"

namespace temper::coordinator {
namespace {

std::vector<double> SeriesOf(const v1::Detail& detail,
                             const std::string& name) {
  const auto series = detail.items().find(name);
  if (series == detail.items().end()) return {};
  return {series->second.values().begin(), series->second.values().end()};
}

// A run's results by independent unit, whose mean is the metric. Empty if there
// are none.
std::vector<double> UnitsOf(const v1::Detail& detail,
                            const std::string& metric) {
  return SeriesOf(detail, detail.items().contains(metric + "_by_unit")
                              ? metric + "_by_unit"
                              : metric);
}

// Whether the option `key` chooses the items of `metric`.
bool ChoosesItems(std::string_view key, const std::string& metric) {
  if (metric == spec::kPreservation) return absl::StrContains(key, "damage_");
  if (spec::IsOfThePanel(metric) || metric == "keep_accuracy") {
    return key == "options.keep" ||
           (absl::StrContains(key, "panel") && key != "options.panel_tokens");
  }
  return key == "options.heldout" || key == "options.words";
}

// Leaves in `factor` the questions that both runs were asked.
void KeepSharedQuestions(const v1::Detail& a, const v1::Detail& b,
                         stats::PairedFactor& factor) {
  const std::vector<double> of_a = SeriesOf(a, "question_ids");
  const std::vector<double> of_b = SeriesOf(b, "question_ids");
  const stats::PairedFactor all = std::exchange(factor, {});
  if (of_a.size() != all.a.size() || of_b.size() != all.b.size()) return;
  std::map<double, double> theirs;
  for (size_t i = 0; i < of_b.size(); ++i) theirs[of_b[i]] = all.b[i];
  for (size_t i = 0; i < of_a.size(); ++i) {
    if (!theirs.contains(of_a[i])) continue;
    factor.a.push_back(all.a[i]);
    factor.b.push_back(theirs.at(of_a[i]));
  }
}

absl::StatusOr<std::vector<stats::PairedFactor>> FactorsOf(
    const RunPair& runs, const v1::Campaign& campaign,
    const std::vector<std::string>& differing, const Store& store) {
  const auto& [a, b] = runs;
  const v1::TaskSpec& task = campaign.task();
  std::vector<std::string> names = spec::ScoreFactors(campaign);
  if (names.empty()) names = {task.paired_metric()};
  ASSIGN_OR_RETURN(const v1::Detail first, store.DetailOf(a->id()));
  ASSIGN_OR_RETURN(const v1::Detail second, store.DetailOf(b->id()));
  std::vector<stats::PairedFactor> factors;
  double scale = 1;
  for (const std::string& name : names) {
    stats::PairedFactor factor{UnitsOf(first, name), UnitsOf(second, name)};
    const auto value = api::CountedMetric(task, a->outcome(), name);
    // An evaluator's metric need not be the mean of its items.
    const bool has_items =
        !factor.a.empty() &&
        (name == task.paired_metric() ||
         (value && std::abs(stats::MeanOf(factor.a).value - *value) < 1e-6));
    const auto other = std::ranges::find_if(
        differing,
        [&](const std::string& key) { return ChoosesItems(key, name); });
    if (other != differing.end()) {
      if (*other == "options.heldout") {
        KeepSharedQuestions(first, second, factor);
      }
      if (*other != "options.heldout" || factor.a.size() < 2) {
        return BadInput(
            "their campaigns differ in ", *other, ", so their ", name,
            " was not measured on the same items; clone one with the other's");
      }
    }
    if (has_items && factor.a.size() > 1 &&
        factor.a.size() == factor.b.size()) {
      factors.push_back(std::move(factor));
      continue;
    }
    // A factor that is the same in both only scales the difference.
    if (!value || value != api::CountedMetric(task, b->outcome(), name)) {
      return NeedsReplicates(name);
    }
    scale *= *value;
  }
  if (factors.empty()) return NeedsReplicates("");
  for (double& item : factors[0].a) item *= scale;
  for (double& item : factors[0].b) item *= scale;
  return factors;
}

}  // namespace

absl::Status NeedsReplicates(std::string_view metric) {
  return absl::FailedPreconditionError(absl::StrCat(
      "they have one pair of held-out runs, with no per-item results",
      metric.empty() ? "" : " of ", metric,
      "; give both more runs with `temper replicate`"));
}

absl::StatusOr<ItemPairs> PairItems(const std::vector<RunPair>& runs,
                                    const v1::Campaign& campaign,
                                    const std::vector<std::string>& differing,
                                    const Store& store) {
  if (runs.empty()) return NeedsReplicates("");
  ItemPairs pairs;
  for (const RunPair& pair : runs) {
    ASSIGN_OR_RETURN(const auto factors,
                     FactorsOf(pair, campaign, differing, store));
    pairs.factors.resize(factors.size());
    double of_a = 1;
    double of_b = 1;
    for (size_t f = 0; f < factors.size(); ++f) {
      of_a *= stats::MeanOf(factors[f].a).value;
      of_b *= stats::MeanOf(factors[f].b).value;
      auto& [a, b] = pairs.factors[f];
      a.resize(factors[f].a.size());
      b.resize(a.size());
      for (size_t i = 0; i < a.size(); ++i) {
        a[i] += factors[f].a[i] / runs.size();
        b[i] += factors[f].b[i] / runs.size();
      }
    }
    pairs.differences.push_back(of_b - of_a);
  }
  return pairs;
}

}  // namespace temper::coordinator
