// The one training loop.
#pragma once

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/progress.h"
#include "temper/v1/recipe.pb.h"
#include "worker/runner/train/optimizer.h"

namespace temper::train {

// Changes whenever the same recipe and seeds would give other weights.
inline constexpr int kTrainerVersion = 1;

struct TrainOptions {
  ProgressFn progress = IgnoreProgress;
  // Called on every rank with the steps done: 0 at a fresh start, then after
  // each step and before its checkpoint. An error ends training.
  std::function<absl::Status(int)> after_step = [](int) {
    return absl::OkStatus();
  };
  Path checkpoints;  // If set, training resumes from there and saves there.
  absl::Duration checkpoint_every = absl::InfiniteDuration();
  Betas betas;
  // Sends gradients once a step instead of once a micro-batch. Every rank then
  // holds all of them, in fp32. The ranks must agree on it.
  bool reduce_once = false;
};

struct Training {
  std::vector<double> losses;
  int64_t optimizer_bytes = 0;  // On the rank that has most.
};

// Trains `objective` in place. Returns DivergedError, on every rank at once, as
// soon as a loss is not finite. After any other error, the other ranks may be
// waiting.
absl::StatusOr<Training> Train(Objective& objective, const v1::Recipe& recipe,
                               ops::Collective& ranks,
                               const TrainOptions& options = {});

}  // namespace temper::train
