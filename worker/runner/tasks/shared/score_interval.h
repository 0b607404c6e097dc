// How far a run's score could move with other questions and prompts.
#pragma once

#include "temper/v1/resources.pb.h"

namespace temper::tasks {

// Sets the outcome's `low`, `high` and `folds` from the items of each of
// `factors`, which must be metrics. A factor with no items is taken as exact.
void SetScoreInterval(const std::vector<std::string>& factors,
                      v1::Result& result);

}  // namespace temper::tasks
