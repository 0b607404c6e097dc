// Teaching a hybrid to answer as its teacher does.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "worker/tasks/task.h"
#include "worker/train/objective.h"

namespace temper {

// The loss is KL(teacher, hybrid) at every token. Its Save writes only the
// tensors that are new or changed. INVALID_ARGUMENT if the recipe's layers or
// modules make no sense for the model.
absl::StatusOr<std::unique_ptr<Objective>> MakeDistillation(
    const TaskContext& context, uint64_t seed);

}  // namespace temper
