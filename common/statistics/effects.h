// What each factor of a designed study does to a result.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/statistics/sample.h"

namespace temper {

struct Effect {
  // For each factor, the level that it goes to from its first, or 0 if it has
  // no part in this effect. One factor makes a main effect.
  std::vector<int> levels;
  Figure figure;
  // The rest is corrected across all the effects by Holm's method, and unset
  // where the error is unknown.
  std::optional<double> p;
  std::optional<double> reach;  // Leaves out 0 just when p is under 0.05.
};

// Main effects and interactions of a full grid whose factors have `sizes`
// levels, main effects first. `results[seed][condition]` has the conditions
// with the last factor changing fastest. With two levels coded -1 and 1, an
// effect is the sum of sign times result, over half the conditions. Errors are
// over seeds.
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

}  // namespace temper
