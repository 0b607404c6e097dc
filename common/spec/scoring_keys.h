// The keys of a campaign that say how its model is asked and measured: `chat`
// and `evaluator`.
#pragma once

#include <string>
#include <vector>

#include "common/base/files.h"
#include "common/formats/document.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

// A template is read from `folder`.
absl::Status ReadChatSettings(const formats::Node& node, const Path& folder,
                              v1::Campaign& campaign);

// Reads the evaluator's files from `folder`. Its metrics may then be named in
// the campaign's options.
absl::Status ReadEvaluator(const formats::Node& node, const Path& folder,
                           v1::Campaign& campaign);

// Checks both and `require`, and adds the campaign's own metrics to its copy of
// the task.
absl::Status CompleteScoring(v1::Campaign& campaign);

// Adds a metric to those that `task` publishes, or changes whether it is on the
// board.
void DeclareMetric(const std::string& name, bool on_board, v1::TaskSpec& task);

// The metrics whose product is the score. None if the task has no such option.
std::vector<std::string> ScoreFactors(const v1::Campaign& campaign);

}  // namespace temper::spec
