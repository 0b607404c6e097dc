#include "worker/runner/train/loop.h"

#include <algorithm>
#include <cmath>

#include "ATen/ops/stack.h"
#include "common/base/status.h"
#include "worker/runner/ops/stopwatch.h"
#include "worker/runner/train/checkpoint.h"

namespace temper::train {
namespace {

// Returns the step's loss.
absl::StatusOr<double> TakeStep(int step, Objective& objective,
                                Optimizer& optimizer,
                                const ops::Collective& ranks,
                                bool reduce_once) {
  const std::vector<MicroBatch> parts = objective.Batch(step, ranks.size());
  for (size_t round = 0; round < parts.size(); round += ranks.size()) {
    const size_t own = round + ranks.rank();
    const bool last = round + ranks.size() >= parts.size();
    optimizer.Backward(own < parts.size() ? parts[own]() : at::Tensor(),
                       /*reduce=*/last || !reduce_once);
  }
  return optimizer.Step(step);
}

absl::Status CheckFinite(const std::vector<model::Parameter>& parameters) {
  ops::Tensors checks;
  std::vector<std::string_view> names;
  for (const model::Parameter& parameter : parameters) {
    for (const at::Tensor& value : parameter.values) {
      checks.push_back(value.detach().isfinite().all());
      names.push_back(parameter.name);
    }
  }
  const at::Tensor finite = at::stack(checks).cpu();
  for (size_t i = 0; i < names.size(); ++i) {
    if (finite.const_data_ptr<bool>()[i]) continue;
    return DivergedError(
        absl::StrCat(names[i], " is not finite after training"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Training> Train(Objective& objective, const v1::Recipe& recipe,
                               ops::Collective& ranks,
                               const TrainOptions& options) {
  Training training;
  if (recipe.steps() == 0) return training;
  std::vector<double>& losses = training.losses;
  Optimizer optimizer(objective.Parameters(), recipe, objective.placement(),
                      options.betas, ranks);
  for (int rank = 0; rank < ranks.size(); ++rank) {
    training.optimizer_bytes = std::max<int64_t>(
        training.optimizer_bytes,
        ranks.Sum(rank == ranks.rank() ? optimizer.StateBytes() : 0));
  }
  if (!options.checkpoints.empty()) {
    ASSIGN_OR_RETURN(losses,
                     RestoreCheckpoint(options.checkpoints, optimizer, ranks));
  }
  double tokens_per_second = 0;
  const auto report = [&](std::string_view stage) {
    options.progress(
        {stage, std::ssize(losses), recipe.steps(),
         losses.empty() ? std::nullopt : std::optional(losses.back()),
         tokens_per_second});
  };
  if (losses.empty()) {
    RETURN_IF_ERROR(options.after_step(0));
  } else {
    report("resume");
  }
  report("train");
  ops::Stopwatch since_saved;
  while (std::ssize(losses) < recipe.steps()) {
    const ops::Stopwatch step;
    ASSIGN_OR_RETURN(const double loss,
                     TakeStep(losses.size(), objective, optimizer, ranks,
                              options.reduce_once));
    losses.push_back(loss);
    tokens_per_second =
        objective.BatchTokens() / std::max(step.Seconds(), 1e-9);
    RETURN_IF_ERROR(options.after_step(losses.size()));
    // The ranks' clocks differ, and they must all decide alike.
    if (!options.checkpoints.empty() && std::ssize(losses) < recipe.steps() &&
        ranks.Sum(since_saved.Elapsed() >= options.checkpoint_every ? 1 : 0) >
            0) {
      report("checkpoint");
      RETURN_IF_ERROR(
          SaveCheckpoint(options.checkpoints, optimizer, losses, ranks));
      since_saved.Restart();
    }
    report("train");
  }
  RETURN_IF_ERROR(CheckFinite(objective.Parameters()));
  return training;
}

}  // namespace temper::train
