#include "coordinator/service/merging.h"

#include "absl/base/const_init.h"
#include "absl/synchronization/mutex.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/base/subprocess.h"
#include "common/run/runner_process.h"
#include "common/spec/compute.h"
#include "common/spec/estimate.h"

namespace temper::coordinator {
namespace {

absl::Status Merge(const v1::Job& job, const Path& folder) {
  // Room for the base model too, in case it has to be fetched. The store shares
  // this disk, and must never find it full.
  const int64_t needed =
      spec::EstimateRun(job.campaign(), {}, {}).parameters *
      (spec::SavesInBf16(job.campaign(), job.recipe()) ? 2 : 4) * 2;
  if (const int64_t free = FreeDiskBytes(folder); free < needed) {
    return absl::ResourceExhaustedError(
        absl::StrCat("its disk has ", spec::FormatBytes(free),
                     " free, and it needs ", spec::FormatBytes(needed)));
  }
  ASSIGN_OR_RETURN(
      run::RunnerProcess runner,
      run::RunnerProcess::Start({.program = RunnerProgram(),
                                 .command = run::RunnerCommand::kMerge,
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
  // Guards no data. It serializes merges, to bound their memory use.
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

}  // namespace temper::coordinator
