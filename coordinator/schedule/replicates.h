// Held-out runs: a PR's first, those that people ask for, and those that the
// ranking wants.
#pragma once

#include "coordinator/state/decision.h"

namespace temper::coordinator {

// By topology. PR 0 is the base model.
std::map<int, const v1::Run*> HeldOutRuns(const State& state,
                                          const std::string& campaign, int pr);

// Those that were not cancelled: either the runs of other authors' hypotheses,
// or all the rest.
int CountHeldOutRuns(const State& state, const std::string& campaign, int pr,
                     bool of_others);

// Queues the PR on a topology where it has no run, or a cancelled one. The
// result is valid until the next change to `decision`.
v1::Run& QueueHeldOut(const std::string& campaign, int pr, int topology,
                      v1::Origin origin, bool late, Decision& decision);

// For a public run that is being scored.
void QueueFirstHeldOutRuns(const v1::Run& scored, Decision& decision);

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
