#include "worker/runner/run_command.h"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <memory>
#include <utility>

#include "ATen/Parallel.h"
#include "absl/time/clock.h"
#include "common/compute.h"
#include "common/run_folder.h"
#include "common/runner_process.h"
#include "common/status.h"
#include "worker/device/gpu.h"
#include "worker/ops/cpu_memory_limit.h"
#include "worker/ranks/launcher.h"
#include "worker/ranks/process_group.h"
#include "worker/runner/reporter.h"
#include "worker/runner/stages.h"

namespace temper {
namespace {

bool Failed(const v1::Result& result) {
  return result.outcome().failure() != v1::FAILURE_UNSPECIFIED;
}

void LimitMemory(c10::Device device, int64_t bytes) {
  if (device.is_cpu()) return LimitCpuMemory(bytes);
  LimitGpuMemory(device.index(), bytes);
}

// One rank's part in a command. Its collective is never destroyed: after a
// failure, that would wait for ranks that will not come.
class Rank {
 public:
  Rank(const RunOptions& options, const std::vector<KnownTask>& tasks,
       const v1::Job& job, Reporter& reporter)
      : options_(options), tasks_(tasks), job_(job), reporter_(reporter) {}

  // `group` is null if this is the only rank. The ranks meet in `rendezvous`.
  v1::Result Run(const RankGroup* group, int rank, const Path& rendezvous) {
    try {
      const absl::Status joined = Join(group, rank, rendezvous);
      if (!joined.ok())
        return FailedResult(v1::FAILURE_INFRASTRUCTURE, joined.message());
      const auto report = [&](const Progress& progress) {
        ranks_->NoteProgress();
        if (rank == 0) reporter_.Report(progress);
      };
      v1::Result result = Execute(
          options_.command,
          {tasks_, job_, options_.folder, placement_, *ranks_, report,
           options_.checkpoints, absl::Seconds(options_.checkpoint_seconds)});
      result.mutable_outcome()->set_peak_bytes(PeakBytes(placement_.device));
      // No rank leaves while another may still need its end of a call.
      if (!Failed(result)) ranks_->Sum(0);
      return result;
    } catch (const std::exception&) {
      return ResultOfException(std::current_exception());
    }
  }

 private:
  absl::Status Join(const RankGroup* group, int rank, const Path& rendezvous) {
    at::set_num_threads(options_.threads);
    placement_ = options_.placement;
    if (ComputesInBf16(job_.campaign())) placement_.type = c10::kBFloat16;
    if (options_.gpu) {
      const int gpu = options_.share_gpus
                          ? rank % std::max(ListGpus().gpus_size(), 1)
                          : rank;
      RETURN_IF_ERROR(UseGpu(gpu));
      placement_.device = c10::Device(c10::kCUDA, gpu);
    }
    if (options_.memory_limit_bytes > 0)
      LimitMemory(placement_.device, options_.memory_limit_bytes);
    if (group == nullptr) {
      ranks_ = SingleRank().release();
      return absl::OkStatus();
    }
    // Later than the launcher, which can name the rank that hung.
    const absl::Duration timeout =
        absl::Seconds(options_.rank_timeout_seconds + 60);
    ranks_ = JoinRanks(*group, rank,
                       options_.gpu
                           ? MakeNcclBackend({rank, group->size(), rendezvous,
                                              timeout, options_.share_gpus})
                           : nullptr)
                 .release();
    WarmUp(*ranks_, placement_.device);
    return absl::OkStatus();
  }

  const RunOptions& options_;
  const std::vector<KnownTask>& tasks_;
  const v1::Job& job_;
  Reporter& reporter_;
  Placement placement_;
  Collective* ranks_ = nullptr;
};

// NCCL's watchdog reports an error by throwing on its own thread. Left to
// abort, that would read "signal 6".
void WriteUncaughtErrorsTo(const Path& result_file) {
  static const Path* file = nullptr;
  file = new Path(result_file);
  std::set_terminate([] {
    if (std::current_exception() == nullptr) std::abort();
    WriteMessage(*file, ResultOfException(std::current_exception()))
        .IgnoreError();
    std::_Exit(1);
  });
}

// The first rank's result, or else that of the first to fail.
absl::StatusOr<v1::Result> RunOnRanks(const RunOptions& options, Rank& worker) {
  ASSIGN_OR_RETURN(const auto shared, ScratchFolder::In(options.folder));
  ASSIGN_OR_RETURN(const auto group, RankGroup::Make(options.ranks));
  const auto file_of = [&](int rank) {
    return shared.path() / absl::StrCat("rank-", rank, ".json");
  };
  ASSIGN_OR_RETURN(
      const std::optional<RankFailure> failure,
      LaunchRanks(
          *group, absl::Seconds(options.rank_timeout_seconds), [&](int rank) {
            WriteUncaughtErrorsTo(file_of(rank));
            const v1::Result result =
                worker.Run(group.get(), rank, shared.path() / "rendezvous");
            const absl::Status written =
                WriteMessage(file_of(rank), result, {.sync = false});
            return std::max<int>(Failed(result),
                                 ReportExit("temper-runner", written));
          }));
  v1::Result result;
  const absl::Status read =
      ReadMessage(file_of(failure ? failure->rank : 0), result);
  if (failure && !Failed(result))
    return FailedResult(v1::FAILURE_INFRASTRUCTURE, failure->cause);
  RETURN_IF_ERROR(read);
  return result;
}

}  // namespace

absl::StatusOr<bool> RunCommand(RunOptions options,
                                const std::vector<KnownTask>& tasks) {
  const absl::Time start = absl::Now();
  v1::Job job;
  RETURN_IF_ERROR(ReadMessage(options.folder / kJobFile, job));
  if (options.checkpoints.empty())
    options.checkpoints = options.folder / kCheckpointsFolder;
  // Each step frees and allocates the same large blocks. Handing them back to
  // the kernel in between costs a page fault for every page.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);

  Reporter reporter(options.folder);
  Rank worker(options, tasks, job, reporter);
  ASSIGN_OR_RETURN(v1::Result result, options.ranks > 1
                                          ? RunOnRanks(options, worker)
                                          : worker.Run(nullptr, 0, {}));
  result.mutable_outcome()->set_seconds(
      absl::ToDoubleSeconds(absl::Now() - start));
  reporter.Finish(result.outcome());
  RETURN_IF_ERROR(WriteMessage(options.folder / kResultFile, result));
  return !Failed(result);
}

int64_t PeakBytes(c10::Device device) {
  if (!device.is_cpu()) return PeakGpuBytes(device.index());
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

}  // namespace temper
