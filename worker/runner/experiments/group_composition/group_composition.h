// Does a recurrent model compose beyond the depth it trained at?
// docs/group-composition.md describes it.
#pragma once

#include <memory>

#include "worker/runner/task/task.h"

namespace temper::experiments::group_composition {

std::shared_ptr<const task::Task> MakeGroupComposition();

}  // namespace temper::experiments::group_composition
