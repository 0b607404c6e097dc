// The life of a campaign:
//
//   open --closed by hand, or in time for the deadline--> closed
//   closed --its PRs and replicates end, or time runs short--> final
//   final --every sealed score is in--> ended --by an admin--> unsealed
#pragma once

#include "coordinator/schedule/deadline.h"
#include "coordinator/state/decision.h"

namespace temper::coordinator {

// `campaign` is complete, with its secret. Queues its base model's runs.
absl::Status OpenCampaign(v1::Campaign campaign, Decision& decision);

void CloseCampaign(v1::Campaign campaign, Decision& decision);

void PauseCampaign(v1::Campaign campaign, bool paused, Decision& decision);

// Makes the KEY=VALUE `changes`, and logs them. A closed campaign stays closed.
absl::Status EditCampaign(const v1::Campaign& campaign,
                          const std::vector<std::string>& changes,
                          const std::string& editor, Decision& decision);

// FAILED_PRECONDITION until the final has ended, and those of all campaigns
// that share its secret.
absl::Status UnsealCampaign(v1::Campaign campaign, Decision& decision);

// Takes the step that is due, if any, which may be a round of replicates.
void AdvanceCampaign(const v1::Campaign& campaign, FinalPlan& plan,
                     Decision& decision);

// Once a campaign is closed or has a deadline, post-hoc runs give way to its
// own. When time is short, all runs give way to its final.
void MakeWayFor(const v1::Campaign& campaign, const FinalPlan& plan,
                Decision& decision);

// In place of those two, for a campaign whose scorer has been replaced: stops
// its runs and, once it is closed, ends it with no final.
void WindDown(const v1::Campaign& campaign, Decision& decision);

}  // namespace temper::coordinator
