// Which settings of a search matter, in which direction, and how surely.
#pragma once

#include "common/analysis/score_model.h"
#include "common/base/json_file.h"

namespace temper::analysis {

// Gives `importance`, the most important setting first, with `metric`,
// `lower_is_better`, `scored`, `explained` and `ignored`. docs/cli.md has the
// fields.
Json ImportanceJson(const PastRuns& past, const ScoreModel& model);

}  // namespace temper::analysis
