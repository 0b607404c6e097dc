#include "worker/runner/questions.h"

#include "common/json_file.h"
#include "common/run_folder.h"
#include "common/status.h"
#include "worker/model/config.h"
#include "worker/tasks/text_training.h"
#include "worker/text/rows.h"

namespace temper {

absl::Status DescribeModel(const TaskContext& context,
                           const Snapshot& snapshot) {
  v1::BaseModel model = context.campaign.model();
  if (!snapshot.folder.empty()) {
    ASSIGN_OR_RETURN(const DecoderConfig config,
                     ReadDecoderConfig(snapshot.folder));
    model.set_revision(snapshot.revision);
    model.set_content_hash(snapshot.content_hash);
    *model.mutable_shape() = config.shape;
  }
  return WriteMessage(context.folder / kAnswerFile, model);
}

absl::StatusOr<Json> ShowTokens(const Task& task, const TaskContext& context,
                                const Problem& problem) {
  constexpr int kRowsShown = 2;
  if (context.base_model.empty()) return BadInput("this task has no tokens");
  RETURN_IF_ERROR(task.Prepare(context, problem));
  ASSIGN_OR_RETURN(const auto rows, ReadRows(context.folder / kRowsFile));
  ASSIGN_OR_RETURN(const auto encoder, RowEncoder::Load(context.base_model));
  Json shown = Json::array();
  std::map<std::string, int> seen;
  for (const Row& row : rows) {
    if (++seen[row.format] > kRowsShown) continue;
    ASSIGN_OR_RETURN(const Sequence sequence, encoder.Encode(row));
    Json tokens;
    for (int i = 0; i < std::ssize(sequence.tokens); ++i) {
      tokens.push_back(
          {{"id", sequence.tokens[i]},
           {"text", encoder.tokenizer().Decode(sequence.tokens[i])},
           {"loss", i >= sequence.first_target}});
    }
    shown.push_back({{"format", row.format}, {"tokens", tokens}});
  }
  return Json{{"rows", shown}};
}

}  // namespace temper
