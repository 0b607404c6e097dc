// Studies and hypotheses, which group PRs and ask something of them.
#pragma once

#include "coordinator/state/decision.h"

namespace temper {

// The same study again changes nothing. Another under its name is refused.
absl::Status CreateStudy(v1::Study study, Decision& decision);

// Freezes the rule, and queues each arm on topologies that no arm has met.
// `hypothesis` has its campaign and author. Returns its number.
absl::StatusOr<int> RegisterHypothesis(v1::Hypothesis hypothesis,
                                       Decision& decision);

}  // namespace temper
