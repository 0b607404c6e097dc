// Paired comparisons: is B better than A, on the same items or topologies?
#pragma once

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "temper/v1/board.pb.h"

namespace temper::stats {

struct ComparisonOptions {
  // The equivalence margin: a difference up to this does not matter.
  double margin = 0;
  bool lower_is_better = false;
};

absl::Status CheckMargin(double margin);

// Needs two or more pairs, in any order. The confidence interval is the
// percentile bootstrap: exact for scores of 0 and 1, otherwise from 10,000
// seeded resamples, or from the t distribution beyond 20,000 pairs. Under 30
// pairs the bootstrap is too narrow, so it is widened to the t interval.
v1::Comparison CompareItems(std::span<const double> a,
                            std::span<const double> b,
                            const ComparisonOptions& options);

// One factor of a score, item by item, for A and for B.
struct PairedFactor {
  std::vector<double> a;
  std::vector<double> b;
};

// Compares the products of the factors' means. Each factor has its own items,
// two or more, and adds its variance (the delta method, with Welch's degrees of
// freedom). `pairs` counts the items of them all.
v1::Comparison CompareProducts(const std::vector<PairedFactor>& factors,
                               const ComparisonOptions& options);

// Needs two or more differences, B minus A. Replicates are few, so this uses
// the t interval. If they were all asked the same items, `items` compares
// those, and its uncertainty is added.
v1::Comparison CompareReplicates(std::span<const double> differences,
                                 const ComparisonOptions& options,
                                 const v1::Comparison* items = nullptr);

}  // namespace temper::stats
