// What clients may change: campaigns and PRs.
#pragma once

#include "coordinator/schedule/decision.h"

namespace temper {

// `campaign` is complete, with its secret. Queues its base model's runs.
absl::Status OpenCampaign(v1::Campaign campaign, Decision& decision);

void CloseCampaign(v1::Campaign campaign, Decision& decision);

// `pr` has its campaign, recipe, hash, author and parent. Returns its number,
// or that of the PR that already has its recipe. FAILED_PRECONDITION if the
// campaign takes no more.
absl::StatusOr<int> SubmitPr(v1::Pr pr, Decision& decision);

// FAILED_PRECONDITION if the PR has been scored or has failed.
absl::Status CancelPr(const v1::Pr& pr, Decision& decision);

// Queues again the runs that were cancelled or that the fleet let down.
// FAILED_PRECONDITION if there are none.
absl::Status RetryPr(const v1::Pr& pr, Decision& decision);

// Has the unfinished runs of PR `pr`, or of the base model for 0, take `gpus`
// from their next attempt on, whatever the memory estimate says.
absl::Status PlacePr(const v1::Campaign& campaign, int pr, int gpus,
                     Decision& decision);

}  // namespace temper
