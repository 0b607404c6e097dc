// A campaign's own rows and questions: from the user's files to its data files,
// and back.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/input/task_options.h"
#include "worker/score/quiz.h"
#include "worker/score/quiz_file.h"
#include "worker/tasks/task.h"

namespace temper {

// Reads the options `train`, `questions`, `heldout`, `sealed` and, if the task
// has it, `keep`. Splits that have no file are cut from the one before.
// INVALID_ARGUMENT if the model cannot take a row or a question, or if a
// question is in two splits or in the rows.
absl::StatusOr<OptionValues> TakeUserData(const TaskContext& context,
                                          const Marking& marking);

// The questions of that option. None if the campaign has none.
absl::StatusOr<Quiz> QuizOf(const TaskContext& context,
                            const std::string& option);
absl::StatusOr<Quiz> QuizFor(const TaskContext& context,
                             const Problem& problem);

// Leaves the rows of `train` where MakeTextObjective and own trainers look.
absl::Status LinkRows(const TaskContext& context);

}  // namespace temper
