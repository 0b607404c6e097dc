// An ablation of three architecture changes: do their gains add up?
// docs/ablation.md describes it.
#pragma once

#include <memory>

#include "worker/runner/task/task.h"

namespace temper::experiments::ablation {

std::shared_ptr<const task::Task> MakeAblation();

}  // namespace temper::experiments::ablation
