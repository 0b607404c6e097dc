// How many attention layers can be replaced by linear attention, whose state
// has a fixed size? docs/linearize.md describes it.
#pragma once

#include <memory>

#include "worker/runner/task/task.h"

namespace temper::experiments::linearize {

std::shared_ptr<const task::Task> MakeLinearize();

}  // namespace temper::experiments::linearize
