// How many attention layers can become state of a fixed size? docs/linearize.md
// describes it.
#pragma once

#include <memory>

#include "worker/tasks/task.h"

namespace temper {

std::shared_ptr<const Task> MakeLinearize();

}  // namespace temper
