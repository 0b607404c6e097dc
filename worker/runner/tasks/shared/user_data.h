// A campaign's own rows and questions: importing the user's files, and loading
// them in a run.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/spec/task_options.h"
#include "worker/runner/score/quiz.h"
#include "worker/runner/score/quiz_file.h"
#include "worker/runner/tasks/shared/task.h"

namespace temper::tasks {

// Reads the options `train`, `questions`, `heldout`, `sealed` and, if the task
// has it, `keep`. Splits that have no file are cut from the one before.
// INVALID_ARGUMENT if the model cannot take a row or a question, or if a
// question is in two splits or in the rows.
absl::StatusOr<spec::OptionValues> TakeUserData(
    const TaskContext& context, const score::GradingOptions& grading);

// The questions of that option. None if the campaign has none.
absl::StatusOr<score::Quiz> QuizOf(const TaskContext& context,
                                   const std::string& option);
absl::StatusOr<score::Quiz> QuizFor(const TaskContext& context,
                                    const Problem& problem);

// Leaves the rows of `train` where MakeTextObjective and own trainers look.
absl::Status LinkRows(const TaskContext& context);

}  // namespace temper::tasks
