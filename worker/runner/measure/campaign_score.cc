#include "worker/runner/measure/campaign_score.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "common/stats/item_error.h"

namespace temper::measure {
namespace {

stats::ScoreFactor FactorOf(const std::string& name, const v1::Result& result) {
  const auto& metrics = result.outcome().metrics();
  const auto& items = result.detail().items();
  const double value = std::max(metrics.at(name), 0.0);
  stats::ScoreFactor factor{value, {value, value}};
  const bool by_unit = items.contains(name + "_by_unit");
  const auto series = items.find(by_unit ? name + "_by_unit" : name);
  if (series == items.end() || series->second.values().empty()) return factor;
  factor.items.assign(series->second.values().begin(),
                      series->second.values().end());
  if (std::abs(stats::MeanOf(factor.items).value - value) > 1e-6) {
    return {value, {value, value}};
  }
  factor.range =
      metrics.contains(name + "_low") && metrics.contains(name + "_high")
          ? stats::Range{metrics.at(name + "_low"), metrics.at(name + "_high")}
          : stats::RangeOfMean(factor.items);
  // Pseudo-values may lie beyond the share that they stand for.
  if (by_unit) factor.range.high = std::min(factor.range.high, 1.0);
  return factor;
}

}  // namespace

void SetScore(const v1::Campaign& campaign, v1::Outcome& outcome) {
  double score = 1;
  for (const auto& name : campaign.options().at("score").names().names()) {
    const auto found = outcome.metrics().find(name);
    if (found == outcome.metrics().end()) {
      outcome.set_reason(
          absl::StrCat(name,
                       " is not defined for this model and problem; name other "
                       "metrics in the campaign's options.score"));
      return;
    }
    // Two negative factors must not make a good score.
    score *= std::max(found->second, 0.0);
  }
  outcome.set_score(score);
}

void SetScoreInterval(const std::vector<std::string>& factors,
                      v1::Result& result) {
  std::vector<stats::ScoreFactor> parts;
  parts.reserve(factors.size());
  for (const std::string& name : factors) {
    parts.push_back(FactorOf(name, result));
  }
  const std::vector<double> folds = stats::FoldsOfProduct(parts);
  if (folds.empty()) return;
  const stats::Range range = stats::RangeOfProduct(parts);
  v1::Outcome& outcome = *result.mutable_outcome();
  outcome.set_low(range.low);
  outcome.set_high(range.high);
  outcome.mutable_folds()->Assign(folds.begin(), folds.end());
}

}  // namespace temper::measure
