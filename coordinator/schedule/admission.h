// Whether a campaign can take on more work. What it takes, it finishes.
#pragma once

#include "coordinator/state/decision.h"

namespace temper {

// RESOURCE_EXHAUSTED if the PR's author has as many unfinished PRs as allowed.
absl::Status CheckPrQuota(const State& state, const v1::Pr& pr);

// RESOURCE_EXHAUSTED if `load` would take the author past their compute.
absl::Status CheckComputeQuota(const State& state, const std::string& campaign,
                               const std::string& author, const Load& load);

// How the refusal starts while the deadline is still ahead.
inline constexpr const char* kCannotFinish = "it cannot finish in time";

// FAILED_PRECONDITION if `runs` more of the PR, and then the final, would not
// end before the deadline.
absl::Status CheckDeadline(const Decision& decision, const v1::Pr& pr,
                           int runs);

}  // namespace temper
