// Does a recurrent model compose beyond the depth it trained at?
// docs/group-composition.md describes it.
#pragma once

#include <memory>

#include "worker/tasks/task.h"

namespace temper {

std::shared_ptr<const Task> MakeGroupComposition();

}  // namespace temper
