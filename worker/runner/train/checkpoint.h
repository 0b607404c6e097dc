// Checkpoints of a run: step-N/ holds a file of tensors from each rank, and the
// losses so far. All randomness derives from the seed and the step, so no
// generator state or data position needs saving.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "worker/runner/train/optimizer.h"

namespace temper::train {

// Saves the state after `losses.size()` steps. The checkpoint appears
// atomically, and only then are earlier ones deleted. Every rank calls it.
absl::Status SaveCheckpoint(const Path& folder, const Optimizer& optimizer,
                            const std::vector<double>& losses,
                            ops::Collective& ranks);

// Loads the latest checkpoint, which another number of ranks may have written,
// and returns its losses. Empty, with nothing changed, if there is none that
// this trainer can use. Every rank calls it.
absl::StatusOr<std::vector<double>> RestoreCheckpoint(const Path& folder,
                                                      Optimizer& optimizer,
                                                      ops::Collective& ranks);

}  // namespace temper::train
