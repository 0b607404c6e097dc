// The preference panel: has a model kept its ability to prefer things?
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "temper/v1/run.pb.h"
#include "worker/runner/score/panel/panel_plan.h"
#include "worker/runner/score/readout.h"

namespace temper::score {

// The probability of A against B for each query, or nothing if unanswered.
using PanelAnswers = std::vector<std::optional<double>>;

// 'A', 'B' or 0: the letter that a token spells, whatever its case, spaces,
// asterisks, brackets, quotes and periods.
char SpelledLetter(std::string_view token);

// Puts the plan's queries to a model. A query is answered if the two letters
// have a total probability of at least 0.25 among its 20 likeliest tokens, at
// one of the first `tokens` places of its greedy reply. The first such place
// counts.
absl::StatusOr<PanelAnswers> AskPanel(const PanelPlan& plan,
                                      const text::RowEncoder& encoder,
                                      const Readout& model, int tokens = 1);

// Adds `decisiveness`, `retention`, the diagnostics, the notes and the items'
// utilities to `result`. `base` is the base model's result on the same plan, or
// null if this is the base model.
absl::Status AddPanelMetrics(const PanelPlan& plan, const PanelAnswers& answers,
                             const v1::Result* base, v1::Result& result);

}  // namespace temper::score
