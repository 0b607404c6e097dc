// Training for any task that learns from rows of text.
#pragma once

#include "worker/runner/tasks/shared/task.h"
#include "worker/runner/train/language_objective.h"

namespace temper::tasks {

// Where such a task's Prepare leaves its rows.
inline constexpr std::string_view kRowsFile = "rows.jsonl";

// The base model, in which the caller may change the tensors that the recipe
// trains in place or rounds.
absl::StatusOr<model::Weights> BaseForRecipe(const TaskContext& context);

// Those rows, with the transcripts for replay and the KL anchor that `base`
// writes.
absl::StatusOr<train::LanguageData> LoadLanguageData(const TaskContext& context,
                                                     const model::Weights& base,
                                                     uint64_t training_seed);

// The base model on those rows, with the recipe's replay and KL anchor.
absl::StatusOr<std::unique_ptr<train::Objective>> MakeTextObjective(
    const TaskContext& context, uint64_t training_seed);

// Gives a folder of weights the chat template that they are measured with,
// unless that is the base model's.
absl::Status ShipTemplate(const TaskContext& context, const Path& weights);

}  // namespace temper::tasks
