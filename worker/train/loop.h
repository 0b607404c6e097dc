// The one training loop.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "common/progress.h"
#include "temper/v1/recipe.pb.h"
#include "worker/train/optimizer.h"

namespace temper {

// Changes whenever the same recipe and seeds would give other weights.
inline constexpr int kTrainerVersion = 1;

// Trains `objective` in place and returns each step's loss. Diverged, on every
// rank at once, as soon as a loss is not finite.
absl::StatusOr<std::vector<double>> Train(Objective& objective,
                                          const v1::Recipe& recipe,
                                          Collective& ranks,
                                          const ProgressFn& progress,
                                          Betas betas = {});

}  // namespace temper
