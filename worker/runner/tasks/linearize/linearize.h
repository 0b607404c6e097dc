// How many attention layers can be replaced by linear attention, whose state
// has a fixed size? docs/linearize.md describes it.
#pragma once

#include <memory>

#include "worker/runner/tasks/shared/task.h"

namespace temper::tasks::linearize {

std::shared_ptr<const Task> MakeLinearize();

}  // namespace temper::tasks::linearize
