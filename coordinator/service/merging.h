// Merging a stored adapter into its base model, for callers that cannot.
#pragma once

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "temper/v1/job.pb.h"

namespace temper::coordinator {

// Has this installation's runner do `job`, a MergeJob, in a new folder in
// `scratch`, and returns that run folder. Thread-safe; merges take turns.
// FAILED_PRECONDITION, with the remedy, if this machine lacks the runner, the
// base model or the disk space.
absl::StatusOr<ScratchFolder> MergeForCaller(const v1::Job& job,
                                             const Path& scratch);

}  // namespace temper::coordinator
