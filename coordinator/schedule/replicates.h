// Held-out runs: a PR's first, those that people ask for, and those that the
// ranking wants.
#pragma once

#include "coordinator/state/decision.h"

namespace temper::coordinator {

// For a PR whose public run is being scored.
void QueueFirstHeldOutRuns(const v1::Pr& pr, Decision& decision);

// Gives PR `number`, or the base model for 0, `runs` more, or that many in all.
// If the public run has not ended, they follow it.
absl::Status AskForReplicates(const v1::Campaign& campaign, int number,
                              int runs, bool in_all, Decision& decision);

// Starts a round of replicates on each board whose last has ended: on the
// reserved share, or else for idle workers.
void PlanReplicates(const v1::Campaign& campaign, Decision& decision);

// Whether a round is under way or due.
bool ReplicatesRemain(const State& state, const v1::Campaign& campaign);

}  // namespace temper::coordinator
