// The user's own rows and questions. docs/your-data.md describes it.
#pragma once

#include <memory>

#include "worker/tasks/task.h"

namespace temper {

std::shared_ptr<const Task> MakeQuestionsTask();

}  // namespace temper
