// The campaign's rule for grading replies, and the metrics that it gives.
#pragma once

#include "absl/status/statusor.h"
#include "worker/runner/intake/importer.h"
#include "worker/runner/score/quiz/grader.h"

namespace temper::tasks::questions {

// INVALID_ARGUMENT for an option that belongs to another `match`.
absl::StatusOr<score::GradingOptions> GradingOf(const v1::Campaign& campaign);

// Adds the rule's metrics to `data`, with any warnings about the rule.
// INVALID_ARGUMENT if the score names a metric that it will not measure.
absl::Status DeclareMetrics(const score::GradingOptions& grading,
                            intake::UserData& data);

}  // namespace temper::tasks::questions
