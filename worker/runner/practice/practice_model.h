// The practice model: a tiny decoder that Temper pretrains itself, and saves as
// an ordinary model folder. Training and scoring treat it like any other model.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/progress.h"

namespace temper::practice {

// Its folder in `cache`, pretrained now unless it is there and matches its
// checksums or has the content hash `expected_hash`. Concurrent processes wait
// for the first to finish.
absl::StatusOr<Path> EnsurePracticeModel(const Path& cache,
                                         const ProgressFn& progress,
                                         const std::string& expected_hash = "");

}  // namespace temper::practice
