// Training for any task that learns from rows of text.
#pragma once

#include "worker/tasks/task.h"
#include "worker/train/language_objective.h"

namespace temper {

// Where such a task's Prepare leaves its rows.
inline constexpr std::string_view kRowsFile = "rows.jsonl";

// Those rows, with the transcripts for replay and the KL anchor that `base`
// writes.
absl::StatusOr<LanguageData> LoadLanguageData(const TaskContext& context,
                                              const Weights& base,
                                              uint64_t training_seed);

// The base model on those rows, with the recipe's replay and KL anchor.
absl::StatusOr<std::unique_ptr<Objective>> MakeTextObjective(
    const TaskContext& context, uint64_t training_seed);

}  // namespace temper
