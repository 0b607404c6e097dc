// `prune: true`: stops the runs of PRs that have no real chance.
#pragma once

#include "coordinator/state/decision.h"

namespace temper::coordinator {

// Cancels, with FAILURE_PRUNED, the public run of each PR whose loss curve
// leaves it none, and the first held-out run of each whose public score does.
void PruneRuns(const v1::Campaign& campaign, Decision& decision);

}  // namespace temper::coordinator
