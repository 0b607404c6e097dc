// Stops runs that were admitted on a forecast and have outrun it.
#pragma once

#include "coordinator/state/decision.h"

namespace temper::coordinator {

// Cancels the runs of each payer who has used up their quota. A run that is
// nearly done may finish, and a scored public run still gets its held-out run.
void EnforceQuota(const v1::Campaign& campaign, Decision& decision);

// Cancels every run of a campaign whose scorer has been replaced.
void StopOutdatedRuns(const v1::Campaign& campaign, Decision& decision);

// Cancels each running run that someone asked for, if its own progress shows
// that it cannot be scored before the final must start. If it misses by little,
// its PR becomes post-hoc instead. `devices` is how many the final can count
// on.
void StopHopelessRuns(const v1::Campaign& campaign, int devices,
                      Decision& decision);

}  // namespace temper::coordinator
