// Main effects and interactions of a study's factors.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/stats/sample.h"

namespace temper::client {

struct Effect {
  // For each factor, the level that is contrasted with its first, or 0 if it is
  // not in this effect. A main effect has one nonzero entry.
  std::vector<int> levels;
  stats::Statistic statistic;
  // The fields below are corrected for multiple comparisons by Holm's method,
  // and unset if the standard error is unknown.
  std::optional<double> p;
  // The confidence interval's half-width. The interval excludes 0 exactly when
  // p < 0.05.
  std::optional<double> half_width;
};

// Main effects and interactions of a full grid whose factors have `sizes`
// levels, main effects first. `results[seed][condition]` has the conditions
// with the last factor changing fastest. With two levels coded -1 and 1, an
// effect is the sum of sign times result, divided by half the number of
// conditions. The noise is pooled over the conditions.
std::vector<Effect> GridEffects(
    const std::vector<int>& sizes,
    const std::vector<std::vector<double>>& results);

// Main effects by least squares. `settings[condition][factor]` is a level's
// index or, for a factor of size 0, a place from 0 to 1 in its range, whose
// effect is that of going from end to end. FAILED_PRECONDITION if the
// conditions are too few or too alike.
absl::StatusOr<std::vector<Effect>> SampleEffects(
    const std::vector<int>& sizes,
    const std::vector<std::vector<double>>& settings,
    const std::vector<double>& results);

}  // namespace temper::client
