// An ablation of three architecture changes: do their gains add up?
// docs/ablation.md describes it.
#pragma once

#include <memory>

#include "worker/runner/tasks/shared/task.h"

namespace temper::tasks::ablation {

std::shared_ptr<const Task> MakeAblation();

}  // namespace temper::tasks::ablation
