// The stage that measures a run's weights.
#pragma once

#include "worker/runner/stages/run.h"

namespace temper::stages {

// Loads the saved weights, so that the score is that of the stored files. Adds
// it to `result`, with the metrics.
absl::Status Score(const Run& run, v1::Result& result);

}  // namespace temper::stages
