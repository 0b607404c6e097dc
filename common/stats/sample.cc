#include "common/stats/sample.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/stats/distributions.h"

namespace temper::stats {

double Statistic::HalfWidth(double alpha) const {
  return StudentQuantile(degrees, 1 - alpha / 2) * error;
}

double Statistic::PositiveP() const {
  if (degrees == 0) return 1;
  // A tolerance, so that rounding error does not look like a noise-free gain.
  constexpr double kTolerance = 1e-12;
  if (std::abs(value) <= kTolerance && error <= kTolerance) return 0.5;
  if (error == 0) return value > 0 ? 0 : 1;
  return StudentCdf(degrees, -value / error);
}

double Statistic::TwoSidedP() const {
  return std::min(1.0,
                  2 * Statistic{std::abs(value), error, degrees}.PositiveP());
}

double Statistic::Detectable(double alpha) const {
  return HalfWidth(alpha) + StudentQuantile(degrees, 0.8) * error;
}

Statistic MeanOf(std::span<const double> values) {
  const int n = values.size();
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / n;
  if (n < 2) return {mean};
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / (n - 1) / n), n - 1};
}

std::vector<double> Differences(std::span<const double> a,
                                std::span<const double> b) {
  std::vector<double> differences(a.size());
  std::ranges::transform(b, a, differences.begin(), std::minus());
  return differences;
}

std::vector<double> PseudoValues(double value, std::vector<double> without) {
  const double centre = MeanOf(without).value;
  for (double& each : without) {
    each = value + (without.size() - 1) * (centre - each);
  }
  return without;
}

double Median(std::vector<double> values) {
  const auto middle = values.begin() + values.size() / 2;
  std::ranges::nth_element(values, middle);
  if (values.size() % 2 == 1) return *middle;
  return (*middle + *std::max_element(values.begin(), middle)) / 2;
}

}  // namespace temper::stats
