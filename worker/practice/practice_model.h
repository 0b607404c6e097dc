// The practice model: a tiny decoder that Temper pretrains itself, and saves as
// an ordinary model folder. Nothing that trains or scores it knows it apart.
#pragma once

#include "absl/status/statusor.h"
#include "common/files.h"
#include "common/progress.h"

namespace temper {

// Its folder in `cache`, pretrained now if it is not there. Safe beside other
// processes, which wait for the first.
absl::StatusOr<Path> EnsurePracticeModel(const Path& cache,
                                         const ProgressFn& progress);

}  // namespace temper
