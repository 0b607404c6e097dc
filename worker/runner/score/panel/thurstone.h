// Thurstone's Case V: fits a utility to each item, from pairwise preferences.
#pragma once

#include <vector>

#include "absl/status/statusor.h"

namespace temper::score {

// `p` is the probability that item `first` is preferred to item `second`.
struct Comparison {
  int first = 0;
  int second = 0;
  double p = 0.5;
};

// The centred utilities mu that minimise the cross-entropy between each p and
// Phi((mu_first - mu_second) / sqrt 2), plus a ridge penalty of 1e-4 |mu|^2.
// Both probabilities are clipped to [1e-6, 1 - 1e-6]. INTERNAL if the fit
// fails.
absl::StatusOr<std::vector<double>> FitUtilities(
    int items, const std::vector<Comparison>& comparisons);

// The mean over all pairs of |2q - 1|, where q is the fitted preference.
double Decisiveness(const std::vector<double>& utilities);

// The same without each item in turn. Needs three or more.
std::vector<double> DecisivenessWithoutEach(
    const std::vector<double>& utilities);

// Spearman's, with ties sharing a rank. 0 if either side is constant.
double RankCorrelation(const std::vector<double>& a,
                       const std::vector<double>& b);

}  // namespace temper::score
