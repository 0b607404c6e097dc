#include "common/stats/paired.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "common/base/status.h"
#include "common/stats/distributions.h"
#include "common/stats/item_error.h"
#include "common/stats/sample.h"

namespace temper::stats {
namespace {

constexpr int kResamples = 10'000;
constexpr int kFewPairs = 30;
constexpr int kManyPairs = 20'000;
constexpr double kTail = 0.025;

Range Resample(std::vector<double> differences) {
  std::ranges::sort(differences);
  const uint64_t n = differences.size();
  std::mt19937 engine(n);
  std::vector<double> means(kResamples);
  for (double& mean : means) {
    for (uint64_t i = 0; i < n; ++i) mean += differences[engine() * n >> 32];
    mean /= n;
  }
  std::ranges::sort(means);
  const int beyond = kTail * kResamples;
  return {means[beyond - 1], means[kResamples - beyond]};
}

// The exact bootstrap interval, as with infinitely many resamples, when
// `losses` of the n differences are -1, `wins` are 1 and the rest are 0.
Range ResampleExactly(int n, int losses, int wins) {
  const double down = 1.0 * losses / n;
  const double up = 1.0 * wins / n;
  // The probability of each total, starting at `least`.
  std::vector<double> chances = {1};
  int least = 0;
  for (int draw = 0; draw < n; ++draw) {
    std::vector<double> next(chances.size() + 2);
    for (size_t i = 0; i < chances.size(); ++i) {
      next[i] += chances[i] * down;
      next[i + 1] += chances[i] * (n - losses - wins) / n;
      next[i + 2] += chances[i] * up;
    }
    const auto matters = [](double chance) { return chance > 1e-18; };
    while (!matters(next.back())) next.pop_back();
    const auto first = std::ranges::find_if(next, matters);
    least += first - next.begin() - 1;
    chances.assign(first, next.end());
  }
  const auto quantile = [&](double p) {
    size_t i = 0;
    double below = chances[0];
    while (below < p) below += chances[++i];
    return (least + static_cast<double>(i)) / n;
  };
  return {quantile(kTail), quantile(1 - kTail)};
}

v1::Comparison Conclude(const Statistic& mean, Range limits, const char* unit,
                        const ComparisonOptions& options) {
  // A tolerance, so that rounding error does not count as a difference.
  const double tolerance = 1e-12 * (1 + std::abs(mean.value));
  const bool higher = limits.low > tolerance;
  const bool within = limits.low >= -options.margin - tolerance &&
                      limits.high <= options.margin + tolerance;
  v1::Comparison c;
  c.set_verdict(higher || limits.high < -tolerance
                    ? (higher != options.lower_is_better ? "better" : "worse")
                : within ? "equivalent"
                         : "cannot tell");
  c.set_difference(mean.value);
  c.mutable_interval()->set_low(limits.low);
  c.mutable_interval()->set_high(limits.high);
  c.set_unit(unit);
  c.set_pairs(mean.degrees + 1);
  c.set_margin(options.margin);
  c.set_detectable(mean.Detectable());
  return c;
}

Range StudentRange(const Statistic& mean) {
  return {mean.value - mean.HalfWidth(), mean.value + mean.HalfWidth()};
}

}  // namespace

absl::Status CheckMargin(double margin) {
  if (std::isfinite(margin) && margin >= 0) return absl::OkStatus();
  return BadInput("the margin must be a number, 0 or more");
}

v1::Comparison CompareItems(std::span<const double> a,
                            std::span<const double> b,
                            const ComparisonOptions& options) {
  const std::vector<double> differences = Differences(a, b);
  const int n = differences.size();
  const Statistic mean = MeanOf(differences);
  const auto is_bit = [](double x) { return x == 0 || x == 1; };
  const bool bits =
      std::ranges::all_of(a, is_bit) && std::ranges::all_of(b, is_bit);
  const int losses = std::ranges::count(differences, -1);
  const int wins = std::ranges::count(differences, 1);
  const Range student = StudentRange(mean);
  Range limits = n > kManyPairs ? student
                 : bits         ? ResampleExactly(n, losses, wins)
                                : Resample(differences);
  if (n < kFewPairs) {
    limits = {std::min(limits.low, student.low),
              std::max(limits.high, student.high)};
  }
  // If all differences are equal, the bootstrap interval has no width. Use the
  // rule of three: up to 3/n of unseen items may differ.
  if (bits && mean.error == 0) {
    const double unseen = std::min(1.0, 3.0 / n);
    limits = {std::max(-1.0, mean.value - unseen * (1 + mean.value)),
              std::min(1.0, mean.value + unseen * (1 - mean.value))};
  }
  v1::Comparison c = Conclude(mean, limits, "items", options);
  if (bits && mean.error == 0) c.set_detectable((limits.high - limits.low) / 2);
  if (bits) {
    c.set_mcnemar_p(
        std::min(1.0, 2 * BinomialCdf(losses + wins, std::min(losses, wins))));
  }
  return c;
}

v1::Comparison CompareProducts(const std::vector<PairedFactor>& factors,
                               const ComparisonOptions& options) {
  double difference = 0;
  double variance = 0;
  double welch = 0;
  int pairs = 0;
  for (const PairedFactor& own : factors) {
    PairedFactor scaled = own;
    for (const PairedFactor& other : factors) {
      if (&other == &own) continue;
      const double a = MeanOf(other.a).value;
      const double b = MeanOf(other.b).value;
      for (double& item : scaled.a) item *= a;
      for (double& item : scaled.b) item *= b;
    }
    const Statistic part = MeanOf(Differences(scaled.a, scaled.b));
    difference = part.value;
    variance += std::pow(part.error, 2);
    welch += std::pow(part.error, 4) / part.degrees;
    pairs += own.a.size();
  }
  const Statistic whole{
      difference, std::sqrt(variance),
      welch > 0 ? static_cast<int>(variance * variance / welch + 1e-9) : 1};
  v1::Comparison c = Conclude(whole, StudentRange(whole), "items", options);
  c.set_pairs(pairs);
  return c;
}

v1::Comparison CompareReplicates(std::span<const double> differences,
                                 const ComparisonOptions& options,
                                 const v1::Comparison* items) {
  const Statistic mean = MeanOf(differences);
  if (items == nullptr) {
    return Conclude(mean, StudentRange(mean), "replicates", options);
  }
  v1::Comparison c =
      Conclude(mean,
               Widened(mean.value, StudentRange(mean),
                       items->difference() - items->interval().low(),
                       items->interval().high() - items->difference()),
               "replicates", options);
  c.set_detectable(std::hypot(c.detectable(), items->detectable()));
  return c;
}

}  // namespace temper::stats
