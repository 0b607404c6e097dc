// The command "merge": from a run's stored weights to a model folder.
#pragma once

#include "absl/status/statusor.h"
#include "worker/runner/task/task.h"

namespace temper::commands {

// Writes the job's `external_weights` as the run's weights, in its
// `export_type`. Returns {"rounded_away"}.
absl::StatusOr<Json> WriteExport(const task::TaskContext& context,
                                 const v1::Job& job);

}  // namespace temper::commands
