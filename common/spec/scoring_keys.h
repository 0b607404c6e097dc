// How a campaign measures its models: its metrics, score and `evaluator`.
#pragma once

#include <string>
#include <vector>

#include "common/base/files.h"
#include "common/formats/document.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

// Reads the evaluator's files from `folder`. Its metrics may then be named in
// the campaign's options.
absl::Status ReadEvaluator(const formats::Node& node, const Path& folder,
                           v1::Campaign& campaign);

// Checks those, `chat` and `require`, and adds the campaign's own metrics to
// its copy of the task.
absl::Status CompleteScoring(v1::Campaign& campaign);

// Adds a metric to those that `task` publishes, or changes whether it is on the
// board.
void DeclareMetric(const std::string& name, bool on_board, v1::TaskSpec& task);

// INVALID_ARGUMENT for a metric of the task that this campaign's options leave
// unmeasured.
absl::Status CheckMeasured(const v1::Campaign& campaign,
                           const std::string& metric);

// If the campaign's scorer is older than this build's, what this means and what
// to do. Otherwise empty.
std::string WhyOutdated(const v1::Campaign& campaign);

// The metrics whose product is the score. None if the task has no such option.
std::vector<std::string> ScoreFactors(const v1::Campaign& campaign);

}  // namespace temper::spec
