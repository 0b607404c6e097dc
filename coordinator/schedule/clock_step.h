// Keeps durations true when the coordinator's wall clock is set.
#pragma once

#include "coordinator/state/decision.h"

namespace temper::coordinator {

// Moves every time that a lease, a pause or a wait is measured from by `step`.
// Campaigns' deadlines are dates, and stay.
void FollowClockStep(absl::Duration step, Decision& decision);

}  // namespace temper::coordinator
