// What becomes of a new commit on a watched ref.
#pragma once

#include "absl/status/status.h"
#include "coordinator/state/decision.h"
#include "temper/v1/research.pb.h"
#include "temper/v1/resources.pb.h"

namespace temper::coordinator {

// Submits `pr`, as SubmitPr does, as the PR of `head`, in the change that
// records that head: so a commit becomes a PR exactly once. The ref's earlier
// PR becomes its parent and is superseded, which stops its unfinished runs.
absl::Status SubmitHead(v1::Head head, v1::Pr pr, Decision& decision);

// Stops the unfinished runs of the PR that this ref brought, so that its next
// commit has room in its author's quota. Returns whether there were any.
bool WithdrawHead(const v1::Head& head, Decision& decision);

}  // namespace temper::coordinator
