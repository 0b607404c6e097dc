// Scoring shared by the tasks that measure a tuned language model's retention.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/runner/score/panel_plan.h"
#include "worker/runner/score/readout.h"
#include "worker/runner/tasks/shared/task.h"

namespace temper::tasks {

// The model whose run left `weights`: a model folder, or an adapter that is
// applied to the base model as it was in training, never merged and rounded.
absl::StatusOr<score::Readout> LoadTunedModel(const TaskContext& context,
                                              const Path& weights,
                                              ops::Collective& ranks);

// The campaign's file for `option`, or else the base model's own, or else the
// resource `built_in`.
absl::StatusOr<v1::InputFile> OptionFile(const TaskContext& context,
                                         const std::string& option,
                                         std::string_view built_in);

// From the options `panel`, `secret_panel` and `panel_items`.
absl::StatusOr<score::PanelPool> PanelPoolFor(const TaskContext& context,
                                              const Problem& problem);
score::PanelPlan PanelFor(const score::PanelPool& pool,
                          const TaskContext& context, const Problem& problem);

// Puts the panel to `model`, and adds its metrics.
absl::Status TakePanel(const TaskContext& context, const score::PanelPlan& plan,
                       const text::RowEncoder& encoder,
                       const score::Readout& model, const v1::Result* base,
                       v1::Result& result);

// A query for each wording and item, to check that all of them can be
// tokenized.
std::vector<std::string> PanelTexts(const score::PanelPool& pool);

// The product of the metrics that the option `score` names, if all were
// measured.
void SetScore(const v1::Campaign& campaign, v1::Outcome& outcome);

}  // namespace temper::tasks
