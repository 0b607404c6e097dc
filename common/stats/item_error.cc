#include "common/stats/item_error.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "common/stats/distributions.h"

namespace temper::stats {
namespace {

constexpr size_t kMostFolds = 32;

template <typename ValueOf>
double ProductOfOthers(const std::vector<ScoreFactor>& factors,
                       const ScoreFactor& own, ValueOf value_of) {
  double product = 1;
  for (const ScoreFactor& other : factors) {
    if (&other != &own) product *= std::invoke(value_of, other);
  }
  return product;
}

}  // namespace

Range RangeOfShare(double share, double trials) {
  const double pull = std::pow(NormalQuantile(0.975), 2) / trials;
  const double centre = (share + pull / 2) / (1 + pull);
  const double reach =
      std::sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull);
  return {std::clamp(centre - reach, 0.0, share),
          std::clamp(centre + reach, share, 1.0)};
}

Range RangeOfMean(std::span<const double> items) {
  const Statistic mean = MeanOf(items);
  const double p = mean.value;
  if (std::ranges::any_of(items, [](double x) { return x < 0 || x > 1; })) {
    const double reach = mean.degrees > 0 ? mean.HalfWidth() : 0;
    return {p - reach, p + reach};
  }
  // One more item, as far out as any can be, keeps a few alike items from
  // passing for certainty. For scores of 0 and 1 the trials are the items.
  const double n = items.size();
  const double most = p * (1 - p);
  const double variance =
      (mean.error * mean.error * n * (n - 1) + most) / (n + 1);
  return RangeOfShare(p, most > 0 ? n * most / variance : n);
}

Range RangeOfProduct(const std::vector<ScoreFactor>& factors) {
  double product = 1;
  double highest = 1;
  double down = 0;
  double up = 0;
  for (const ScoreFactor& own : factors) {
    product *= own.value;
    highest *= own.range.high;
    down = std::hypot(down,
                      (own.value - own.range.low) *
                          ProductOfOthers(factors, own, &ScoreFactor::value));
    // Two factors that were 0 may both be more.
    up = std::hypot(
        up, (own.range.high - own.value) *
                ProductOfOthers(factors, own, [](const ScoreFactor& other) {
                  return std::max(other.value, other.range.high - other.value);
                }));
  }
  return {std::max(product - down, 0.0), std::min(product + up, highest)};
}

std::vector<double> FoldsOfProduct(const std::vector<ScoreFactor>& factors) {
  std::vector<double> folds;
  for (const ScoreFactor& own : factors) {
    folds.resize(std::clamp(own.items.size(), folds.size(), kMostFolds));
  }
  for (const ScoreFactor& own : factors) {
    const double weight =
        ProductOfOthers(factors, own, &ScoreFactor::value) / own.items.size();
    for (size_t i = 0; i < own.items.size(); ++i) {
      folds[i % folds.size()] += weight * (own.items[i] - own.value);
    }
  }
  return folds;
}

Statistic WithFolds(const Statistic& estimate, std::span<const double> folds) {
  if (folds.size() < 2) return estimate;
  const Statistic fold = MeanOf(folds);
  const double of_items = fold.error * folds.size();
  const double error = std::hypot(estimate.error, of_items);
  if (error == 0) return estimate;
  // Welch's degrees of freedom.
  const double spread =
      std::pow(of_items / error, 4) / fold.degrees +
      std::pow(estimate.error / error, 4) / std::max(estimate.degrees, 1);
  return {estimate.value, error, static_cast<int>(1 / spread + 1e-9)};
}

Range Widened(double estimate, Range range, double down, double up) {
  return {estimate - std::hypot(estimate - range.low, down),
          estimate + std::hypot(range.high - estimate, up)};
}

}  // namespace temper::stats
