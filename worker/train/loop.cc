#include "worker/train/loop.h"

#include <algorithm>
#include <cmath>

#include "absl/time/clock.h"
#include "common/status.h"
#include "worker/train/checkpoint.h"

namespace temper {
namespace {

// Returns the step's loss.
absl::StatusOr<double> TakeStep(int step, Objective& objective,
                                Optimizer& optimizer, Collective& ranks) {
  const std::vector<MicroBatch> parts = objective.Batch(step, ranks.size());
  at::Tensor sum;  // Read once, since reading makes the host wait for a GPU.
  for (size_t round = 0; round < parts.size(); round += ranks.size()) {
    const size_t own = round + ranks.rank();
    const at::Tensor part = own < parts.size() ? parts[own]() : at::Tensor();
    optimizer.Backward(part);
    if (!part.defined()) continue;
    const at::Tensor wide = part.detach().to(at::kDouble);
    sum = sum.defined() ? sum.add(wide) : wide;
  }
  const double loss = ranks.Sum(sum.defined() ? sum.item<double>() : 0);
  if (!std::isfinite(loss)) {
    return DivergedError(absl::StrCat("the loss is ", loss, " at step ",
                                      step + 1, "; try a lower lr"));
  }
  RETURN_IF_ERROR(optimizer.Step(step));
  return loss;
}

absl::Status CheckFinite(const std::vector<Parameter>& parameters) {
  for (const Parameter& parameter : parameters) {
    for (const at::Tensor& value : parameter.values) {
      if (value.detach().isfinite().all().item<bool>()) continue;
      return DivergedError(parameter.name + " is not finite after training");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Training> Train(Objective& objective, const v1::Recipe& recipe,
                               Collective& ranks, const TrainOptions& options) {
  Training training;
  if (recipe.steps() == 0) return training;
  std::vector<double>& losses = training.losses;
  Optimizer optimizer(objective.Parameters(), recipe, options.betas, ranks);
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
  absl::Time saved = absl::Now();
  while (std::ssize(losses) < recipe.steps()) {
    const absl::Time start = absl::Now();
    ASSIGN_OR_RETURN(const double loss,
                     TakeStep(losses.size(), objective, optimizer, ranks));
    losses.push_back(loss);
    tokens_per_second =
        objective.BatchTokens() /
        std::max(absl::ToDoubleSeconds(absl::Now() - start), 1e-9);
    RETURN_IF_ERROR(options.after_step(losses.size()));
    // The ranks' clocks differ, and they must all decide alike.
    if (!options.checkpoints.empty() && std::ssize(losses) < recipe.steps() &&
        ranks.Sum(absl::Now() - saved >= options.checkpoint_every ? 1 : 0) >
            0) {
      report("checkpoint");
      RETURN_IF_ERROR(
          SaveCheckpoint(options.checkpoints, optimizer, losses, ranks));
      saved = absl::Now();
    }
    report("train");
  }
  RETURN_IF_ERROR(CheckFinite(objective.Parameters()));
  return training;
}

}  // namespace temper
