// The options whose defaults follow from the user's data and model.
#pragma once

#include "absl/status/status.h"
#include "worker/runner/intake/importer.h"

namespace temper::tasks::questions {

// Sets `match`, `reply_tokens` and `score` in the campaign of `data`, unless
// they are given, and adds the "suggested" grader to its summary.
absl::Status SettleDefaults(const task::TaskContext& context,
                            intake::UserData& data);

}  // namespace temper::tasks::questions
