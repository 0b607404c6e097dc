// A run's score, and how far it could move with other questions and prompts.
#pragma once

#include "temper/v1/resources.pb.h"

namespace temper::measure {

// The product of the metrics that the option `score` names, if all were
// measured.
void SetScore(const v1::Campaign& campaign, v1::Outcome& outcome);

// Sets the outcome's `low`, `high` and `folds` from the items of each of
// `factors`, which must be metrics. A factor with no items is taken as exact.
void SetScoreInterval(const std::vector<std::string>& factors,
                      v1::Result& result);

}  // namespace temper::measure
