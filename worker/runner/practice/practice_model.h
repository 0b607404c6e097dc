// The practice model: a tiny decoder that Temper pretrains itself, and saves as
// an ordinary model folder. Training and scoring treat it like any other model.
#pragma once

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/progress.h"

namespace temper::practice {

// Its folder in `cache`, pretrained now if it is not there. Concurrent
// processes wait for the first to finish.
absl::StatusOr<Path> EnsurePracticeModel(const Path& cache,
                                         const ProgressFn& progress);

}  // namespace temper::practice
