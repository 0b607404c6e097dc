// The text that the ablation trains and is scored on: the campaign's, or
// generated stories.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/spec/task_options.h"
#include "worker/runner/task/task.h"

namespace temper::experiments::ablation {

// Reads the options `train`, `public`, `heldout` and `sealed`. A split with no
// file of its own is cut from the end of `train`.
absl::StatusOr<spec::OptionValues> TakeCorpus(const task::TaskContext& context);

// Writes stories in the run's folder, if the campaign has no text.
absl::Status PrepareCorpus(const task::TaskContext& context,
                           const task::Problem& problem);
absl::StatusOr<Path> TrainingText(const task::TaskContext& context);
absl::StatusOr<std::string> ScoringText(const task::TaskContext& context,
                                        const task::Problem& problem);

}  // namespace temper::experiments::ablation
