// The user's own rows and questions. docs/your-data.md describes it.
#pragma once

#include <memory>

#include "worker/runner/task/task.h"

namespace temper::tasks::questions {

std::shared_ptr<const task::Task> MakeQuestionsTask();

}  // namespace temper::tasks::questions
