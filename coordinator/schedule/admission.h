// Admission control: a campaign accepts only the work that it can finish.
#pragma once

#include "coordinator/state/decision.h"

namespace temper::coordinator {

// RESOURCE_EXHAUSTED if the PR's author has as many unfinished PRs as allowed.
absl::Status CheckPrQuota(const State& state, const v1::Pr& pr);

// RESOURCE_EXHAUSTED if `load` would take the author past their compute.
absl::Status CheckComputeQuota(const State& state, const std::string& campaign,
                               const std::string& author, const Load& load);

// The prefix of CheckDeadline's error while the deadline is still ahead.
inline constexpr const char* kCannotFinish = "it cannot finish in time";

// FAILED_PRECONDITION if `runs` more of the PR, and then the final, would not
// end before the deadline.
absl::Status CheckDeadline(const Decision& decision, const v1::Pr& pr,
                           int runs);

}  // namespace temper::coordinator
