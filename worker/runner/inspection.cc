#include "worker/runner/inspection.h"

#include "common/base/json_file.h"
#include "common/base/sorted.h"
#include "common/base/status.h"
#include "common/run/run_folder.h"
#include "worker/runner/model/config.h"
#include "worker/runner/tasks/shared/text_training.h"
#include "worker/runner/text/row_file.h"
#include "worker/runner/text/rows.h"

namespace temper::runner {

namespace {

// The first rows of each format, with single-turn and multi-turn rows counted
// separately.
absl::StatusOr<std::vector<text::Row>> FirstRows(
    const tasks::TaskContext& context) {
  constexpr int kRowsShown = 2;
  constexpr int kRowsRead = 100'000;
  ASSIGN_OR_RETURN(text::RowFile file,
                   text::RowFile::Open(context.folder / tasks::kRowsFile));
  std::vector<text::Row> rows;
  std::map<std::pair<std::string, bool>, int> seen;
  for (int i = 0; i < std::min(file.size(), kRowsRead); ++i) {
    ASSIGN_OR_RETURN(const text::Row written, file.At(i));
    for (const auto& [format, share] : Sorted(context.recipe.format())) {
      if (!written.format.empty() && written.format != format) continue;
      const text::Row row =
          written.format.empty() ? written.As(format) : written;
      if (++seen[{row.format, row.messages.empty()}] <= kRowsShown) {
        rows.push_back(row);
      }
    }
  }
  return rows;
}

}  // namespace

absl::Status Inspect(const tasks::Task* task, const tasks::TaskContext& context,
                     const model::Snapshot& snapshot) {
  v1::Campaign campaign = context.campaign;
  if (!snapshot.folder.empty()) {
    v1::BaseModel& model = *campaign.mutable_model();
    ASSIGN_OR_RETURN(const model::DecoderConfig config,
                     model::ReadDecoderConfig(snapshot.folder));
    model.set_revision(snapshot.revision);
    model.set_content_hash(snapshot.content_hash);
    *model.mutable_shape() = config.shape;
  }
  if (task != nullptr) {
    RETURN_IF_ERROR(task->Check(context));
    ASSIGN_OR_RETURN(const spec::OptionValues data, task->TakeData(context));
    for (const auto& [name, value] : data) {
      (*campaign.mutable_options())[name] = value;
    }
  }
  return run::WriteMessage(context.folder / run::kAnswerFile, campaign);
}

absl::StatusOr<Json> ShowTokens(const tasks::Task& task,
                                const tasks::TaskContext& context,
                                const tasks::Problem& problem) {
  if (context.base_model.empty()) return BadInput("this task has no tokens");
  RETURN_IF_ERROR(task.Prepare(context, problem));
  ASSIGN_OR_RETURN(const std::vector<text::Row> rows, FirstRows(context));
  ASSIGN_OR_RETURN(const auto encoder,
                   text::RowEncoder::Load(context.base_model));
  Json shown = Json::array();
  for (const text::Row& row : rows) {
    ASSIGN_OR_RETURN(const text::Sequence sequence, encoder.Encode(row));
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

}  // namespace temper::runner
