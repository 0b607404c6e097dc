#include "coordinator/service/merging.h"

#include "absl/base/const_init.h"
#include "absl/synchronization/mutex.h"
#include "common/compute.h"
#include "common/fit/estimate.h"
#include "common/home.h"
#include "common/runner_process.h"
#include "common/status.h"
#include "common/subprocess.h"

namespace temper {
namespace {

absl::Status Merge(const v1::Job& job, const Path& folder) {
  // Room for the base model too, in case it has to be fetched. The store shares
  // this disk, and must never find it full.
  const int64_t needed = EstimateRun(job.campaign(), {}, {}).parameters *
                         (SavesInBf16(job.campaign(), job.recipe()) ? 2 : 4) *
                         2;
  if (const int64_t free = FreeDiskBytes(folder); free < needed) {
    return absl::ResourceExhaustedError(
        absl::StrCat("its disk has ", FormatBytes(free), " free, and it needs ",
                     FormatBytes(needed)));
  }
  ASSIGN_OR_RETURN(RunnerProcess runner,
                   RunnerProcess::Start({.program = RunnerProgram(),
                                         .command = "merge",
                                         .folder = folder,
                                         .threads = 1},
                                        job));
  while (!StopRequested()) {
    const auto result = runner.Wait(absl::Milliseconds(100));
    if (!result) continue;
    return result->outcome().failure() == v1::FAILURE_UNSPECIFIED
               ? absl::OkStatus()
               : absl::AbortedError(result->outcome().reason());
  }
  return absl::CancelledError("it is shutting down");
}

}  // namespace

absl::StatusOr<ScratchFolder> MergeForCaller(const v1::Job& job,
                                             const Path& scratch) {
  static absl::Mutex turn(absl::kConstInit);
  const absl::MutexLock lock(turn);
  ASSIGN_OR_RETURN(ScratchFolder folder, ScratchFolder::In(scratch));
  const absl::Status merged = Merge(job, folder.path());
  if (merged.ok()) return folder;
  return absl::FailedPreconditionError(absl::StrCat(
      "these weights are a LoRA adapter, and the coordinator cannot merge it: ",
      merged.message(),
      ". Export it from a machine that has the base model, or with --adapter"));
}

}  // namespace temper
