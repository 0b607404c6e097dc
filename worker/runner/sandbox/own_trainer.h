// A recipe's own training code, run in a sandbox and held to its limits.
#pragma once

#include <functional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "common/base/files.h"
#include "common/base/progress.h"
#include "temper/v1/resources.pb.h"

namespace temper::sandbox {

struct TrainerOrder {
  const v1::Sandbox& sandbox;
  const v1::Recipe& recipe;
  const google::protobuf::Map<std::string, std::string>& attachments;
  Path base_model;
  Path rows;
  v1::Machine gpus;  // Only the run's own.
  int threads = 1;
};

// An error that is the recipe's fault, reported as FAILURE_TRAINER.
inline absl::Status TrainerError(std::string_view message) {
  return absl::Status(absl::StatusCode::kPermissionDenied,
                      absl::StrCat("its trainer ", message));
}
inline bool IsTrainerError(const absl::Status& status) {
  return absl::IsPermissionDenied(status) &&
         status.message().starts_with("its trainer ");
}

// Runs the trainer in the new `folder`, copies what it prints to our log, and
// then calls `take` on its output folder, which has only plain files. By then
// none of its processes remains. INVALID_ARGUMENT from `take` is the trainer's
// fault.
absl::Status RunOwnTrainer(
    const TrainerOrder& order, absl::Duration time_limit, const Path& folder,
    const ProgressFn& progress,
    const std::function<absl::Status(const Path&)>& take);

}  // namespace temper::sandbox
