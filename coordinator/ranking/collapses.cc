#include "coordinator/ranking/collapses.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace temper::coordinator {
namespace {

// Of the way from the failure score to the best score.
constexpr double kCollapseReach = 0.03;

struct BetaPrior {
  double a = 0;
  double b = 0;
  double log_weight = 0;
};

double LogChance(const BetaPrior& prior, CollapseCount count) {
  const auto [collapses, runs] = count;
  double chance = 1;
  for (int i = 0; i < runs; ++i) {
    chance *= (i < collapses ? prior.a + i : prior.b + i - collapses) /
              (prior.a + prior.b + i);
  }
  return std::log(std::max(chance, 1e-300));
}

std::vector<BetaPrior> WeighPriors(
    const std::map<CollapseCount, int>& recipes) {
  std::vector<BetaPrior> priors;
  for (int half_logit = -16; half_logit <= 6; ++half_logit) {
    const double mean = 1 / (1 + std::exp(-half_logit / 2.0));
    for (const double concentration : {0.1, 0.4, 2.0, 10.0, 60.0, 1000.0}) {
      BetaPrior& prior = priors.emplace_back(
          BetaPrior{mean * concentration, (1 - mean) * concentration,
                    std::log(mean * (1 - mean))});
      for (const auto& [count, having] : recipes) {
        prior.log_weight += having * LogChance(prior, count);
      }
    }
  }
  return priors;
}

}  // namespace

CollapseTest::CollapseTest(std::span<const Evidence> recipes,
                           const RankingRules& rules) {
  if (!rules.failure) return;
  failure_ = rules.sign() * *rules.failure;
  double best = failure_;
  for (const Evidence& recipe : recipes) {
    best = std::max(best, recipe.TrustedPublic().value_or(best));
    for (const RunMerit& run : recipe.heldout) best = std::max(best, run.merit);
  }
  reach_ = kCollapseReach * (best - failure_);
}

std::map<CollapseCount, CollapseRate> CollapseRates(
    const std::map<CollapseCount, int>& recipes) {
  std::map<CollapseCount, CollapseRate> rates;
  for (const auto& [count, having] : recipes) rates[count];
  if (recipes.empty() || recipes.rbegin()->first.first == 0) return rates;
  const std::vector<BetaPrior> priors = WeighPriors(recipes);
  const double greatest =
      std::ranges::max(priors, {}, &BetaPrior::log_weight).log_weight;
  double total = 0;
  for (const BetaPrior& prior : priors) {
    const double weight = std::exp(prior.log_weight - greatest);
    total += weight;
    for (auto& [count, rate] : rates) {
      const double a = prior.a + count.first;
      const double all = prior.a + prior.b + count.second;
      rate.mean += weight * a / all;
      rate.variance += weight * a * (a + 1) / (all * (all + 1));
      rate.own_share += weight * count.second / all;
    }
  }
  for (auto& [count, rate] : rates) {
    rate.mean /= total;
    rate.variance = rate.variance / total - rate.mean * rate.mean;
    rate.own_share /= total;
  }
  return rates;
}

}  // namespace temper::coordinator
