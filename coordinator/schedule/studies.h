// Studies and hypotheses, which group PRs and ask something of them.
#pragma once

#include "coordinator/state/decision.h"

namespace temper::coordinator {

// Idempotent. A different study with the same name is refused.
absl::Status CreateStudy(v1::Study study, Decision& decision);

// Freezes the rule, and queues each arm on topologies that no arm has run on.
// `hypothesis` has its campaign and author. Returns its number.
absl::StatusOr<int> RegisterHypothesis(v1::Hypothesis hypothesis,
                                       Decision& decision);

}  // namespace temper::coordinator
