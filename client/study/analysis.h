// Estimates the effects of a study's factors from its held-out runs.
#pragma once

#include <string>
#include <vector>

#include "common/base/json_file.h"
#include "temper/v1/resources.pb.h"
#include "temper/v1/study.pb.h"

namespace temper::client {

// `prs` has each condition's PR. Uses only the topologies that they all ran on,
// since extra replicates go to the leaders and would bias the effects. Gives
// `seeds`, `failed` (PRs counted at the failure score throughout) and
// `effects`. FAILED_PRECONDITION if they have no topology in common yet.
absl::StatusOr<Json> Analyze(const v1::Study& study,
                             const std::vector<v1::Pr>& prs,
                             const v1::TaskSpec& task,
                             const std::string& metric);

}  // namespace temper::client
