// Is B better than A, on the same items or topologies?
#pragma once

#include <span>

#include "absl/status/status.h"
#include "temper/v1/board.pb.h"

namespace temper {

struct Judging {
  double margin = 0;  // A difference no greater is too small to matter.
  bool lower_is_better = false;
};

absl::Status CheckMargin(double margin);

// Two or more pairs. The interval is the bootstrap's percentile interval: its
// exact limit for scores of 0 and 1, 10,000 seeded resamples otherwise, and the
// t interval that it tends to beyond 20,000 pairs. Under 30 pairs, where it
// runs narrow, it is widened to the t interval. The order does not matter.
v1::Comparison CompareItems(std::span<const double> a,
                            std::span<const double> b, const Judging& judging);

// Two or more differences, B less A. Replicates are few, so this is the t
// interval.
v1::Comparison CompareReplicates(std::span<const double> differences,
                                 const Judging& judging);

}  // namespace temper
