// The text that the ablation trains and is scored on: the campaign's, or
// generated stories.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/spec/task_options.h"
#include "worker/runner/tasks/shared/task.h"

namespace temper::tasks::ablation {

// Reads the options `train`, `public`, `heldout` and `sealed`. A split with no
// file of its own is cut from the end of `train`.
absl::StatusOr<spec::OptionValues> TakeCorpus(const TaskContext& context);

// Writes stories in the run's folder, if the campaign has no text.
absl::Status PrepareCorpus(const TaskContext& context, const Problem& problem);
absl::StatusOr<Path> TrainingText(const TaskContext& context);
absl::StatusOr<std::string> ScoringText(const TaskContext& context,
                                        const Problem& problem);

}  // namespace temper::tasks::ablation
