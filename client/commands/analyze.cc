// temper analyze.
#include <algorithm>

#include "client/commands/shared_flags.h"
#include "client/connection.h"
#include "client/render/analysis_text.h"
#include "client/study/analysis.h"
#include "client/study/runs_file.h"
#include "common/analysis/importance.h"
#include "common/base/clock.h"
#include "common/base/text.h"

namespace temper::client {
namespace {

struct AnalyzeFlags : CampaignFlags {
  void AddTo(CLI::App& app) override {
    CampaignFlags::AddTo(app);
    CLI::Option* named = app.add_option(
        "STUDY", study,
        "A sweep's study. Without one: which settings matter over all PRs, and "
        "the newest study");
    app.add_option("--metric", metric, "The metric, or the column, to explain")
        ->capture_default_str();
    CLI::Option* table =
        app.add_option("--file", file,
                       "A table of past runs instead; needs no server")
            ->type_name("FILE")
            ->excludes(named)
            ->excludes("--campaign");
    app.add_option("--ignore", ignore,
                   "A column that is no setting; may be repeated")
        ->type_name("COLUMN")
        ->allow_extra_args(false)
        ->needs(table);
    app.add_flag("--lower-is-better,!--higher-is-better", lower_is_better,
                 "By default, lower is better only for a loss or an error")
        ->needs(table);
  }

  std::string study;
  std::string metric = "score";
  std::string file;
  std::vector<std::string> ignore;
  std::optional<bool> lower_is_better;
};

absl::Status AnalyzeFile(const AnalyzeFlags& flags) {
  ASSIGN_OR_RETURN(analysis::PastRuns past,
                   ReadPastRuns(flags.file, flags.metric, flags.ignore));
  past.lower_is_better = flags.lower_is_better.value_or(past.lower_is_better);
  ASSIGN_OR_RETURN(const analysis::ScoreModel model,
                   Annotate(analysis::ScoreModel::Of(past), flags.file));
  Json json = analysis::ImportanceJson(past, model);
  const std::vector<analysis::Prediction> rows = model.PredictRows(past);
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::optional<double> score = past.rows[i].score;
    json["rows"].push_back({{"row", i + 1},
                            {"score", If(score.has_value(), score.value_or(0))},
                            {"estimate", rows[i].estimate},
                            {"low", rows[i].low},
                            {"high", rows[i].high}});
  }
  return Emit(flags, json, ImportanceText(json, "run") + PredictionsText(json));
}

// With no name, the newest. NOT_FOUND if there is none.
absl::StatusOr<Json> AnalyzeStudy(Connection& connection,
                                  const v1::Campaign& campaign,
                                  const AnalyzeFlags& flags) {
  ASSIGN_OR_RETURN(const auto all,
                   connection.Call<v1::ListStudiesResponse>(
                       About<v1::ListStudiesRequest>(campaign.name())));
  if (all.studies().empty()) {
    return absl::NotFoundError(
        "there is no study yet; `temper sweep` starts one");
  }
  const auto study =
      flags.study.empty()
          ? std::ranges::max_element(
                all.studies(), {},
                [](const v1::Study& s) { return ToTime(s.create_time()); })
          : std::ranges::find(all.studies(), flags.study, &v1::Study::name);
  if (study == all.studies().end()) {
    std::vector<std::string> names;
    for (const v1::Study& other : all.studies()) names.push_back(other.name());
    return absl::NotFoundError(absl::StrCat("there is no study '", flags.study,
                                            "'; ",
                                            Suggest(flags.study, names)));
  }
  std::vector<v1::Pr> prs;
  for (const v1::Study::Condition& condition : study->conditions()) {
    ASSIGN_OR_RETURN(const auto reply, connection.GetPr(condition.pr()));
    prs.push_back(reply.pr());
  }
  return Analyze(*study, prs, campaign.task(), flags.metric);
}

absl::Status AnalyzeRuns(const AnalyzeFlags& flags) {
  if (!flags.file.empty()) return AnalyzeFile(flags);
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto about, connection.GetCampaign(flags.campaign));
  const v1::Campaign& campaign = about.campaign();
  RETURN_IF_ERROR(analysis::CheckMetric(campaign.task(), flags.metric));
  const absl::StatusOr<Json> study = AnalyzeStudy(connection, campaign, flags);
  if (!flags.study.empty()) {
    RETURN_IF_ERROR(study.status());
    return Emit(flags, *study, EffectsText(*study));
  }
  ASSIGN_OR_RETURN(const auto prs, connection.ListPrs(campaign.name()));
  const analysis::PastRuns past =
      analysis::PastRunsOf(prs, campaign.task(), flags.metric);
  const absl::StatusOr<analysis::ScoreModel> model =
      analysis::ScoreModel::Of(past);
  if (!model.ok() && !study.ok()) {
    return absl::IsNotFound(study.status())
               ? absl::FailedPreconditionError(model.status().message())
               : study.status();
  }
  Json json = model.ok() ? analysis::ImportanceJson(past, *model)
                         : Json{{"importance", Json::array()}};
  std::string text = model.ok() ? ImportanceText(json, "PR") : "";
  if (!absl::IsNotFound(study.status())) {
    absl::StrAppend(&text, text.empty() ? "" : "\n",
                    study.ok() ? EffectsText(*study)
                               : absl::StrCat("The newest study is left out: ",
                                              study.status().message(), ".\n"));
  }
  if (study.ok()) json.update(*study);
  return Emit(flags, json, text);
}

const Command kAnalyzeCommand(
    {"analyze", "Say which settings matter, in a campaign or a table of runs",
     "analyze --file runs.csv --metric accuracy", Topic::kResults},
    AnalyzeRuns);

}  // namespace
}  // namespace temper::client
