#include "worker/runner/tasks/shared/user_data.h"

#include <system_error>

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/run/data_files.h"
#include "worker/runner/tasks/shared/text_training.h"

namespace temper::tasks {

absl::StatusOr<score::Quiz> QuizOf(const TaskContext& context,
                                   const std::string& option) {
  const v1::DataFile& file = context.campaign.options().at(option).data();
  if (file.pieces().empty()) return score::Quiz();
  ASSIGN_OR_RETURN(const Path path, run::FindData(file, context.folder));
  return score::LoadQuiz(path);
}

absl::StatusOr<score::Quiz> QuizFor(const TaskContext& context,
                                    const Problem& problem) {
  ASSIGN_OR_RETURN(score::Quiz quiz,
                   QuizOf(context, problem.sealed   ? "sealed"
                                   : problem.secret ? "heldout"
                                                    : "questions"));
  if (quiz.empty()) {
    return BadInput("the campaign has no questions for this split");
  }
  return quiz;
}

absl::Status LinkRows(const TaskContext& context) {
  ASSIGN_OR_RETURN(const Path rows,
                   run::FindData(context.campaign.options().at("train").data(),
                                 context.folder));
  const Path link = context.folder / kRowsFile;
  RemoveAll(link);
  std::error_code error;
  std::filesystem::create_hard_link(rows, link, error);
  if (error) std::filesystem::create_symlink(rows, link, error);
  return error ? Copy(rows, link) : absl::OkStatus();
}

}  // namespace temper::tasks
