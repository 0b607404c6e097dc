// A recipe's own training code, run in a sandbox and held to its limits.
#pragma once

#include <functional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "common/files.h"
#include "common/progress.h"
#include "worker/sandbox/view.h"

namespace temper {

// The recipe's own fault, for which FAILURE_TRAINER stands.
inline absl::Status TrainerError(std::string_view message) {
  return absl::Status(absl::StatusCode::kPermissionDenied,
                      absl::StrCat("its trainer ", message));
}
inline bool IsTrainerError(const absl::Status& status) {
  return absl::IsPermissionDenied(status) &&
         status.message().starts_with("its trainer ");
}

// Runs it in the new `folder`, with its output going to ours, and then calls
// `take` on what it left, which has only plain files. By then none of its
// processes remains. INVALID_ARGUMENT from `take` is the trainer's fault.
absl::Status RunOwnTrainer(
    const TrainerOrder& order, absl::Duration time_limit, const Path& folder,
    const ProgressFn& progress,
    const std::function<absl::Status(const Path&)>& take);

}  // namespace temper
