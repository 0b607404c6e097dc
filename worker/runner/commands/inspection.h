// What the CLI asks of a runner, since only a runner can read a model.
#pragma once

#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/task/task.h"

namespace temper::commands {

// Writes the campaign to the answer file, with its model's revision, hash and
// shape filled in. A `task`, if given, validates it imports its data files and
// summarizes them in the summary file.
absl::Status Inspect(const task::Task* task, const task::TaskContext& context,
                     const model::Snapshot& snapshot);

// The first training rows of each format, token by token, with the loss mask.
absl::StatusOr<nlohmann::ordered_json> ShowTokens(
    const task::Task& task, const task::TaskContext& context,
    const task::Problem& problem);

}  // namespace temper::commands
