#include "worker/runner/sandbox/own_trainer.h"

#include "common/base/json_file.h"
#include "common/spec/recipe_identity.h"
#include "worker/runner/sandbox/supervision.h"

namespace temper::sandbox {

absl::Status RunOwnTrainer(
    const TrainerOrder& order, absl::Duration time_limit, const Path& folder,
    const ProgressFn& progress,
    const std::function<absl::Status(const Path&)>& take) {
  const v1::Trainer& trainer = order.recipe.trainer();
  Json recipe = spec::RecipeToJson(order.recipe);
  recipe["steps"] = order.recipe.steps();  // Also if they follow from epochs.
  Order program{order.sandbox,
                {trainer.command().begin(), trainer.command().end()},
                {},
                {{"TEMPER_RECIPE", "recipe.json", {}, DumpJson(recipe)},
                 {"TEMPER_ROWS", "rows.jsonl", order.rows}},
                order.base_model,
                order.gpus,
                order.threads};
  for (const auto& [name, digest] : trainer.files()) {
    if (!order.attachments.contains(digest)) {
      return absl::InternalError("the job lacks one of its trainer's files");
    }
    program.code[name] = order.attachments.at(digest);
  }
  absl::Status status = RunInSandbox(
      program, {time_limit, folder, "trainer", progress},
      [&](const Path& output) {
        absl::Status taken = take(output);
        if (!absl::IsInvalidArgument(taken)) return taken;
        return ProgramError(absl::StrCat("left weights that cannot be used: ",
                                         taken.message()));
      });
  return IsProgramError(status) ? TrainerError(status.message()) : status;
}

}  // namespace temper::sandbox
