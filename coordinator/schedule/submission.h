// What clients may do to PRs.
#pragma once

#include "coordinator/state/decision.h"

namespace temper::coordinator {

// `pr` has its campaign, recipe, hash, author, parent, priority and held-out
// runs. Returns its number, or that of the PR that already has its recipe,
// unless that is another author's and was cancelled before it was ranked. It is
// post-hoc if the campaign is closed, or if it cannot make the deadline and
// `pr` allows that. Otherwise admission.h says when it is refused.
absl::StatusOr<int> SubmitPr(v1::Pr pr, Decision& decision);

// Numbers `pr` and queues its public run, with no questions asked.
int AddPr(const v1::Campaign& campaign, v1::Pr pr, Decision& decision);

// Stops the runs that its author asked for, but none that the ranking, a
// hypothesis or the final did. FAILED_PRECONDITION if those have ended.
absl::Status CancelPr(const v1::Pr& pr, Decision& decision);

// For an admin: also stops its hypotheses' runs, and forfeits those of its
// sealed runs that are parked, so that the final can end. Only an admin can
// undo it.
absl::Status CancelAnyOfPr(const v1::Pr& pr, Decision& decision);

// Requeues the runs that were cancelled or parked, or that outlasted a time
// limit that has been raised since, if they pass admission. FAILED_PRECONDITION
// if there are none.
absl::Status RetryPr(const v1::Pr& pr, Decision& decision);

absl::Status PrioritizePr(v1::Pr pr, int priority, Decision& decision);

// Has the unfinished runs of PR `pr`, or of the base model for 0, take `gpus`
// from their next attempt on, whatever the memory estimate says.
absl::Status PlacePr(const v1::Campaign& campaign, int pr, int gpus,
                     Decision& decision);

}  // namespace temper::coordinator
