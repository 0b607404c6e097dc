// A campaign's own rows and questions, as a run loads them.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "worker/runner/score/quiz_file.h"
#include "worker/runner/tasks/shared/task.h"

namespace temper::tasks {

// The questions of that option. None if the campaign has none.
absl::StatusOr<score::Quiz> QuizOf(const TaskContext& context,
                                   const std::string& option);
absl::StatusOr<score::Quiz> QuizFor(const TaskContext& context,
                                    const Problem& problem);

// Leaves the rows of `train` where MakeTextObjective and own trainers look.
absl::Status LinkRows(const TaskContext& context);

}  // namespace temper::tasks
