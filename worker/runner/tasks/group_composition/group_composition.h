// Does a recurrent model compose beyond the depth it trained at?
// docs/group-composition.md describes it.
#pragma once

#include <memory>

#include "worker/runner/tasks/shared/task.h"

namespace temper::tasks::group_composition {

std::shared_ptr<const Task> MakeGroupComposition();

}  // namespace temper::tasks::group_composition
