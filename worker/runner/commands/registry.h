#pragma once

#include <vector>

#include "worker/runner/task/task.h"

namespace temper::commands {

// Every task that this build has.
std::vector<task::KnownTask> RegisteredTasks();

}  // namespace temper::commands
