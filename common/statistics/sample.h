// A figure estimated from a few values, and what Student's t says of it.
#pragma once

#include <span>
#include <vector>

namespace temper {

struct Figure {
  // How far an interval reaches on each side, if it misses a share `alpha` of
  // the time.
  double Reach(double alpha = 0.05) const;
  // The one-sided p against a true value of 0 or less.
  double PositiveP() const;
  double TwoSidedP() const;
  // The smallest true value that a two-sided test at `alpha` finds four times
  // in
  // five.
  double Detectable(double alpha = 0.05) const;

  double value = 0;
  double error = 0;  // The standard error.
  int degrees = 0;   // Of freedom. With 0, only `value` means anything.
};

// The mean of one or more values.
Figure MeanOf(std::span<const double> values);

// `b` less `a`, item by item. They have one length.
std::vector<double> Differences(std::span<const double> a,
                                std::span<const double> b);

double Median(std::vector<double> values);

}  // namespace temper
