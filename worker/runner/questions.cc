#include "worker/runner/questions.h"

#include "common/json_file.h"
#include "common/run_folder.h"
#include "common/sorted.h"
#include "common/status.h"
#include "worker/model/config.h"
#include "worker/tasks/text_training.h"
#include "worker/text/row_file.h"
#include "worker/text/rows.h"

namespace temper {

namespace {

// The first few of each format, and of each kind that a user's file has.
absl::StatusOr<std::vector<Row>> FirstRows(const TaskContext& context) {
  constexpr int kRowsShown = 2;
  constexpr int kRowsRead = 100'000;
  ASSIGN_OR_RETURN(RowFile file, RowFile::Open(context.folder / kRowsFile));
  std::vector<Row> rows;
  std::map<std::pair<std::string, bool>, int> seen;
  for (int i = 0; i < std::min(file.size(), kRowsRead); ++i) {
    ASSIGN_OR_RETURN(const Row written, file.At(i));
    for (const auto& [format, share] : Sorted(context.recipe.format())) {
      if (!written.format.empty() && written.format != format) continue;
      const Row row = written.format.empty() ? written.As(format) : written;
      if (++seen[{row.format, row.messages.empty()}] <= kRowsShown) {
        rows.push_back(row);
      }
    }
  }
  return rows;
}

}  // namespace

absl::Status Inspect(const Task* task, const TaskContext& context,
                     const Snapshot& snapshot) {
  v1::Campaign campaign = context.campaign;
  if (!snapshot.folder.empty()) {
    v1::BaseModel& model = *campaign.mutable_model();
    ASSIGN_OR_RETURN(const DecoderConfig config,
                     ReadDecoderConfig(snapshot.folder));
    model.set_revision(snapshot.revision);
    model.set_content_hash(snapshot.content_hash);
    *model.mutable_shape() = config.shape;
  }
  if (task != nullptr) {
    RETURN_IF_ERROR(task->Check(context));
    ASSIGN_OR_RETURN(const OptionValues data, task->TakeData(context));
    for (const auto& [name, value] : data) {
      (*campaign.mutable_options())[name] = value;
    }
  }
  return WriteMessage(context.folder / kAnswerFile, campaign);
}

absl::StatusOr<Json> ShowTokens(const Task& task, const TaskContext& context,
                                const Problem& problem) {
  if (context.base_model.empty()) return BadInput("this task has no tokens");
  RETURN_IF_ERROR(task.Prepare(context, problem));
  ASSIGN_OR_RETURN(const std::vector<Row> rows, FirstRows(context));
  ASSIGN_OR_RETURN(const auto encoder, RowEncoder::Load(context.base_model));
  Json shown = Json::array();
  for (const Row& row : rows) {
    ASSIGN_OR_RETURN(const Sequence sequence, encoder.Encode(row));
    Json tokens;
    for (int i = 0; i < std::ssize(sequence.tokens); ++i) {
      tokens.push_back(
          {{"id", sequence.tokens[i]},
           {"text", encoder.tokenizer().Decode(sequence.tokens[i])},
           {"loss", sequence.IsTarget(i)}});
    }
    shown.push_back({{"format", row.format}, {"tokens", tokens}});
  }
  return Json{{"rows", shown}};
}

}  // namespace temper
