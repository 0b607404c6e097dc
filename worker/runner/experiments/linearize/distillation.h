// Distils the base model (the teacher) into a hybrid with some linear
// attention.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "worker/runner/task/task.h"
#include "worker/runner/train/objective.h"

namespace temper::experiments::linearize {

// The loss is KL(teacher, hybrid) at every token. Its Save writes only the new
// layers' tensors, and any adapters in PEFT's files. INVALID_ARGUMENT if the
// recipe replaces more layers than the model has.
absl::StatusOr<std::unique_ptr<train::Objective>> MakeDistillation(
    const task::TaskContext& context, uint64_t seed);

}  // namespace temper::experiments::linearize
