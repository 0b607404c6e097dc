// The preference panel, as a campaign's runs take it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/runner/score/panel/panel_plan.h"
#include "worker/runner/score/readout.h"
#include "worker/runner/task/task.h"

namespace temper::measure {

// From the options `panel`, `secret_panel` and `panel_items`.
absl::StatusOr<score::PanelPool> PanelPoolFor(const task::TaskContext& context,
                                              const task::Problem& problem);
score::PanelPlan PanelFor(const score::PanelPool& pool,
                          const task::TaskContext& context,
                          const task::Problem& problem);

// Puts the panel to `model`, and adds its metrics.
absl::Status TakePanel(const task::TaskContext& context,
                       const score::PanelPlan& plan,
                       const text::RowEncoder& encoder,
                       const score::Readout& model, const v1::Result* base,
                       v1::Result& result);

// A query for each wording and item, to check that all of them can be
// tokenized.
std::vector<std::string> PanelTexts(const score::PanelPool& pool);

}  // namespace temper::measure
