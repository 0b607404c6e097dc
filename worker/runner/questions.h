// What the CLI asks of a runner, since only a runner can read a model.
#pragma once

#include "worker/model/hub.h"
#include "worker/tasks/task.h"

namespace temper {

// Writes the campaign as the answer, with its model described. A `task`, if
// given, checks it and takes its data.
absl::Status Inspect(const Task* task, const TaskContext& context,
                     const Snapshot& snapshot);

// The first training rows of each format, token by token, with those that the
// loss is on marked.
absl::StatusOr<nlohmann::ordered_json> ShowTokens(const Task& task,
                                                  const TaskContext& context,
                                                  const Problem& problem);

}  // namespace temper
