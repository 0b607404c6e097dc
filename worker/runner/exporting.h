// The command "merge": from a run's stored weights to a model folder.
#pragma once

#include "absl/status/statusor.h"
#include "worker/runner/tasks/shared/task.h"

namespace temper::runner {

// Writes the job's `external_weights` as the run's weights, in its
// `export_type`. Returns {"rounded_away"}.
absl::StatusOr<Json> WriteExport(const tasks::TaskContext& context,
                                 const v1::Job& job);

}  // namespace temper::runner
