#include "worker/runner/train/loop.h"

#include "common/base/status.h"
#include "worker/runner/ops/stopwatch.h"

namespace temper::train {

absl::StatusOr<Training> Train(Objective& objective, const v1::Recipe& recipe,
                               ranks::Collective& ranks,
                               const TrainOptions& options) {
  if (recipe.steps() == 0) return Training();
  Trainer trainer(objective, recipe, ranks, options.trainer);
  const int64_t optimizer_bytes = trainer.OptimizerBytes();
  const bool saves = !options.checkpoints.empty();
  if (saves) RETURN_IF_ERROR(trainer.Resume(options.checkpoints));
  const auto report = [&](std::string_view stage) {
    const std::vector<double>& losses = trainer.losses();
    options.progress(
        {stage, trainer.steps_done(), recipe.steps(),
         losses.empty() ? std::nullopt : std::optional(losses.back()),
         trainer.tokens_per_second()});
  };
  if (trainer.steps_done() == 0) {
    RETURN_IF_ERROR(options.after_step(0));
  } else {
    report("resume");
  }
  report("train");
  for (ops::Stopwatch since_saved; trainer.steps_done() < recipe.steps();) {
    RETURN_IF_ERROR(trainer.Step());
    RETURN_IF_ERROR(options.after_step(trainer.steps_done()));
    // The ranks' clocks differ, and they must all decide alike.
    if (saves && trainer.steps_done() < recipe.steps() &&
        ranks.Sum(since_saved.Elapsed() >= options.checkpoint_every ? 1 : 0) >
            0) {
      report("checkpoint");
      RETURN_IF_ERROR(trainer.Checkpoint(options.checkpoints));
      since_saved.Restart();
    }
    report("train");
  }
  RETURN_IF_ERROR(trainer.CheckFinite());
  return Training{trainer.losses(), optimizer_bytes};
}

}  // namespace temper::train
