// The life of a campaign:
//
//   open --closed by hand, or in time for the deadline--> closed
//   closed --its PRs and replicates end, or time runs short--> final
//   final --every sealed score is in--> ended --by an admin--> unsealed
#pragma once

#include "coordinator/state/decision.h"

namespace temper::coordinator {

// `campaign` is complete, with its secret. Queues its base model's runs.
absl::Status OpenCampaign(v1::Campaign campaign, Decision& decision);

void CloseCampaign(v1::Campaign campaign, Decision& decision);

void PauseCampaign(v1::Campaign campaign, bool paused, Decision& decision);

// FAILED_PRECONDITION until the final has ended.
absl::Status UnsealCampaign(v1::Campaign campaign, Decision& decision);

// Takes the step that is due, if any, which may be a round of replicates.
// `devices` is how many the final can count on, or 0 if that is not known.
void AdvanceCampaign(const v1::Campaign& campaign, int devices,
                     Decision& decision);

}  // namespace temper::coordinator
