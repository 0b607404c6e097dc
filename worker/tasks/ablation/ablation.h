// Do three ideas for an architecture add up? docs/ablation.md describes it.
#pragma once

#include <memory>

#include "worker/tasks/task.h"

namespace temper {

std::shared_ptr<const Task> MakeAblation();

}  // namespace temper
