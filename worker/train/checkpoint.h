// Checkpoints of a run: step-N/ holds a file of tensors from each rank, and the
// losses so far. Every draw follows from the seed and the step, so the step is
// the whole of the generators' state and the position in the data.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "common/files.h"
#include "worker/train/optimizer.h"

namespace temper {

// Saves the state after `losses.size()` steps. The checkpoint appears whole or
// not at all, and only then do earlier ones go. Every rank calls it.
absl::Status SaveCheckpoint(const Path& folder, const Optimizer& optimizer,
                            const std::vector<double>& losses,
                            Collective& ranks);

// Loads the latest checkpoint, which another number of ranks may have written,
// and returns its losses. Empty, with nothing changed, if there is none that
// this trainer can use. Every rank calls it.
absl::StatusOr<std::vector<double>> RestoreCheckpoint(const Path& folder,
                                                      Optimizer& optimizer,
                                                      Collective& ranks);

}  // namespace temper
