// Distils the base model (the teacher) into a hybrid with some linear
// attention.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "worker/runner/tasks/shared/task.h"
#include "worker/runner/train/objective.h"

namespace temper::tasks::linearize {

// The loss is KL(teacher, hybrid) at every token. Its Save writes only the
// tensors that are new or changed. INVALID_ARGUMENT if the recipe's layers or
// modules make no sense for the model.
absl::StatusOr<std::unique_ptr<train::Objective>> MakeDistillation(
    const TaskContext& context, uint64_t seed);

}  // namespace temper::tasks::linearize
