#include "worker/runner/tasks/shared/text_scoring.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "common/base/files.h"
#include "common/base/resources.h"
#include "common/base/status.h"
#include "common/run/adapter_folder.h"
#include "common/spec/task_options.h"
#include "worker/runner/model/base_weights.h"
#include "worker/runner/model/io/adapter_file.h"
#include "worker/runner/model/weights.h"
#include "worker/runner/score/panel.h"
#include "worker/runner/score/panel_plan.h"
#include "worker/runner/tasks/shared/task.h"
#include "worker/runner/tasks/shared/text_training.h"

namespace temper::tasks {

namespace {

// As it was in training.
absl::StatusOr<model::Weights> BaseForAdapter(const TaskContext& context) {
  if (context.recipe.precision() != "bf16") {
    return context.base_weights->Get(context.placement);
  }
  ASSIGN_OR_RETURN(model::Weights weights, BaseForRecipe(context));
  weights.RoundToBf16();
  return weights;
}

}  // namespace

absl::StatusOr<score::Readout> LoadTunedModel(const TaskContext& context,
                                              const Path& weights,
                                              ops::Collective& ranks) {
  const bool adapted = run::IsAdapterFolder(weights);
  context.progress({"load"});
  ASSIGN_OR_RETURN(
      model::Weights model,
      adapted ? BaseForAdapter(context)
              : context.base_weights->LoadTuned(weights, context.placement));
  if (adapted) RETURN_IF_ERROR(model::AttachAdapters(weights, model));
  return score::Readout(std::make_shared<model::Weights>(std::move(model)),
                        ranks, context.progress);
}

absl::StatusOr<v1::InputFile> OptionFile(const TaskContext& context,
                                         const std::string& option,
                                         std::string_view built_in) {
  v1::InputFile file = context.campaign.options().at(option).file();
  if (!file.name().empty()) return file;
  const Path own = context.base_model / ("temper." + option + ".yaml");
  // Words are never the model's: a topology means the same for every model.
  if (option != "words" && !context.base_model.empty() && Exists(own)) {
    return spec::ReadInputFile(own);
  }
  file.set_name(built_in);
  file.set_content(ResourceAt(built_in));
  return file;
}

absl::StatusOr<score::PanelPool> PanelPoolFor(const TaskContext& context,
                                              const Problem& problem) {
  const auto& options = context.campaign.options();
  const bool own =
      problem.secret && !options.at("secret_panel").file().name().empty();
  ASSIGN_OR_RETURN(const v1::InputFile panel,
                   OptionFile(context, own ? "secret_panel" : "panel",
                              "worker/runner/score/panel.yaml"));
  return score::ParsePanelPool(panel, options.at("panel_items").integer());
}

score::PanelPlan PanelFor(const score::PanelPool& pool,
                          const TaskContext& context, const Problem& problem) {
  return score::DrawPanelPlan(
      pool, context.campaign.options().at("panel_items").integer(),
      problem.split_seed);
}

absl::Status TakePanel(const TaskContext& context, const score::PanelPlan& plan,
                       const text::RowEncoder& encoder,
                       const score::Readout& model, const v1::Result* base,
                       v1::Result& result) {
  ASSIGN_OR_RETURN(
      const score::PanelAnswers answers,
      score::AskPanel(
          plan, encoder, model,
          spec::CampaignOption(context.campaign, "panel_tokens").integer()));
  return score::AddPanelMetrics(plan, answers, base, result);
}

std::vector<std::string> PanelTexts(const score::PanelPool& pool) {
  std::vector<std::string> texts;
  for (const std::string& wording : pool.wordings) {
    for (const std::string& item : pool.items) {
      texts.push_back(score::PanelQuery(wording, item, item));
    }
  }
  return texts;
}

void SetScore(const v1::Campaign& campaign, v1::Outcome& outcome) {
  double score = 1;
  for (const auto& name : campaign.options().at("score").names().names()) {
    const auto found = outcome.metrics().find(name);
    if (found == outcome.metrics().end()) {
      outcome.set_reason(
          absl::StrCat(name,
                       " is not defined for this model and problem; name other "
                       "metrics in the campaign's options.score"));
      return;
    }
    // Two negative factors must not make a good score.
    score *= std::max(found->second, 0.0);
  }
  outcome.set_score(score);
}

}  // namespace temper::tasks
