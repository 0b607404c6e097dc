// Training for any task that learns from rows of text.
#pragma once

#include "worker/runner/task/task.h"
#include "worker/runner/train/language_objective.h"

namespace temper::task {

// Where such a task's Prepare leaves its rows.
inline constexpr std::string_view kRowsFile = "rows.jsonl";

// Those rows with the recipe's replay, and the source of its anchors' text.
// `context` must outlive them.
absl::StatusOr<train::LanguageData> LoadLanguageData(const TaskContext& context,
                                                     uint64_t training_seed);

// The base model on those rows, with the recipe's losses.
absl::StatusOr<std::unique_ptr<train::Objective>> MakeTextObjective(
    const TaskContext& context, uint64_t training_seed);

}  // namespace temper::task
