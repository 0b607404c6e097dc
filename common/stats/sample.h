// An estimate with its standard error, and Student's t tests and intervals.
#pragma once

#include <span>
#include <vector>

namespace temper::stats {

struct Statistic {
  // The half-width of the two-sided 1 - `alpha` confidence interval.
  double HalfWidth(double alpha = 0.05) const;
  // The one-sided p-value against a true value of 0 or less.
  double PositiveP() const;
  double TwoSidedP() const;
  // The minimum detectable effect: the smallest true value that a two-sided
  // test at `alpha` detects with 80% power.
  double Detectable(double alpha = 0.05) const;

  double value = 0;
  double error = 0;  // The standard error.
  int degrees = 0;   // Degrees of freedom. With 0, only `value` is valid.
};

// The mean of one or more values.
Statistic MeanOf(std::span<const double> values);

// `b` minus `a`, item by item. They must have the same length.
std::vector<double> Differences(std::span<const double> a,
                                std::span<const double> b);

// Jackknife pseudo-values, from a statistic's `value` and what it is without
// each unit in turn. They have that mean, and stand in for per-unit scores: the
// standard error of their mean is the statistic's.
std::vector<double> PseudoValues(double value, std::vector<double> without);

double Median(std::vector<double> values);

}  // namespace temper::stats
