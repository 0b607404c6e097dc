#include "worker/train/loop.h"

#include <cmath>

#include "common/status.h"

namespace temper {

absl::StatusOr<std::vector<double>> Train(Objective& objective,
                                          const v1::Recipe& recipe,
                                          Collective& ranks,
                                          const ProgressFn& progress,
                                          Betas betas) {
  std::vector<double> losses;
  if (recipe.steps() == 0) return losses;
  Optimizer optimizer(objective.Parameters(), recipe, betas, ranks);
  for (int step = 0; step < recipe.steps(); ++step) {
    const std::vector<MicroBatch> parts = objective.Batch(step, ranks.size());
    double loss = 0;
    for (size_t i = ranks.rank(); i < parts.size(); i += ranks.size()) {
      const at::Tensor part = parts[i]();
      part.backward();
      loss += part.item<double>();
    }
    loss = ranks.Sum(loss);
    if (!std::isfinite(loss)) {
      return DivergedError(absl::StrCat("the loss is ", loss, " at step ",
                                        step + 1, "; try a lower lr"));
    }
    RETURN_IF_ERROR(optimizer.Step(step));
    losses.push_back(loss);
    progress({"train", step + 1, recipe.steps(), loss});
  }
  for (const Parameter& parameter : objective.Parameters()) {
    if (!parameter.value.isfinite().all().item<bool>()) {
      return DivergedError(parameter.name + " is not finite after training");
    }
  }
  return losses;
}

}  // namespace temper
