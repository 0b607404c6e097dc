#pragma once

#include <vector>

#include "worker/runner/tasks/shared/task.h"

namespace temper::runner {

// Every task that this build has.
std::vector<tasks::KnownTask> RegisteredTasks();

}  // namespace temper::runner
