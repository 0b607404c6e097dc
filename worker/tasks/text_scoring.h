// Scoring for any task that asks what tuning cost a language model.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/score/panel_plan.h"
#include "worker/score/readout.h"
#include "worker/tasks/task.h"

namespace temper {

// The model whose run left `weights`: a model folder, or an adapter that is
// applied to the base model as it was in training, never merged and rounded.
absl::StatusOr<Readout> LoadTunedModel(const TaskContext& context,
                                       const Path& weights, Collective& ranks);

// The campaign's file for `option`, or else the base model's own, or else the
// resource `built_in`.
absl::StatusOr<v1::InputFile> OptionFile(const TaskContext& context,
                                         const std::string& option,
                                         std::string_view built_in);

// From the options `panel`, `secret_panel` and `panel_items`.
absl::StatusOr<PanelPool> PanelPoolFor(const TaskContext& context,
                                       const Problem& problem);
PanelPlan PanelFor(const PanelPool& pool, const TaskContext& context,
                   const Problem& problem);

// Every query that some panel could make, but for the pairing.
std::vector<std::string> PanelTexts(const PanelPool& pool);

// The product of the metrics that the option `score` names, if all were
// measured.
void SetScore(const v1::Campaign& campaign, v1::Outcome& outcome);

}  // namespace temper
