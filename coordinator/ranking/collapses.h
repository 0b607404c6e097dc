// Runs that score next to nothing. Each recipe collapses at its own rate, and
// the campaign shows whether collapses strike at random or dog a few recipes.
#pragma once

#include <map>
#include <span>
#include <utility>

#include "coordinator/ranking/evidence.h"

namespace temper::coordinator {

// Tells which runs collapsed: those very near the task's failure score.
class CollapseTest {
 public:
  // None did.
  CollapseTest() = default;
  CollapseTest(std::span<const Evidence> recipes, const RankingRules& rules);

  bool operator()(double merit) const {
    return merit >= failure_ - reach_ && merit <= failure_ + reach_;
  }

  double failure() const { return failure_; }
  double reach() const { return reach_; }

 private:
  double failure_ = 0;
  double reach_ = -1;
};

// (collapses, runs) of one recipe.
using CollapseCount = std::pair<int, int>;

// The posterior of one recipe's rate.
struct CollapseRate {
  double mean = 0;
  double variance = 0;
  double own_share = 0;
};

// A beta-binomial model, whose mean and concentration are integrated out.
// `recipes` says how many have each count. With no collapse, every rate is 0.
std::map<CollapseCount, CollapseRate> CollapseRates(
    const std::map<CollapseCount, int>& recipes);

}  // namespace temper::coordinator
