// The stages that leave a run's weights in its folder.
#pragma once

#include "worker/runner/stages/run.h"

namespace temper::stages {

// Writes the training rows.
absl::Status Prepare(const Run& run);

// Trains on those rows. Adds the losses to `result`.
absl::Status Train(const Run& run, v1::Result& result);

// Does both, unless the job brings its weights, or is the base model's.
absl::Status ObtainWeights(const Run& run, v1::Result& result);

}  // namespace temper::stages
