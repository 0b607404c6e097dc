// What a study's held-out runs say of its factors.
#pragma once

#include <string>
#include <vector>

#include "common/json_file.h"
#include "temper/v1/resources.pb.h"
#include "temper/v1/study.pb.h"

namespace temper {

// `prs` has each condition's PR. Uses only the topologies that they all have,
// since the others went to the leaders. Gives `seeds`, `failed` (PRs counted at
// the failure score throughout) and `effects`. FAILED_PRECONDITION if they have
// no topology in common yet.
absl::StatusOr<Json> Analyze(const v1::Study& study,
                             const std::vector<v1::Pr>& prs,
                             const v1::TaskSpec& task,
                             const std::string& metric);

}  // namespace temper
