// Training for any task that learns from rows of text.
#pragma once

#include "worker/tasks/task.h"

namespace temper {

// Where such a task's Prepare leaves its rows.
inline constexpr std::string_view kRowsFile = "rows.jsonl";

// The base model on those rows, with the recipe's replay and KL anchor.
absl::StatusOr<std::unique_ptr<Objective>> MakeTextObjective(
    const TaskContext& context, uint64_t training_seed);

}  // namespace temper
