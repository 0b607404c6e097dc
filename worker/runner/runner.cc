#include "worker/runner/runner.h"

#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>

#include "ATen/Parallel.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "common/command_line.h"
#include "common/run_folder.h"
#include "common/status.h"
#include "worker/device/gpu.h"
#include "worker/runner/reporter.h"
#include "worker/runner/stages.h"
#include "worker/train/collective.h"

namespace temper {
namespace {

struct Flags {
  std::string command;
  Path folder;
  int threads = 1;
  int ranks = 1;
  bool gpu = false;
  Placement placement;
  Path checkpoints;
  double checkpoint_seconds = 600;
};

int64_t PeakResidentBytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

absl::Status Run(Flags flags, const std::vector<KnownTask>& tasks) {
  if (flags.command == "gpus") {
    return WriteMessage(flags.folder / kAnswerFile, ListGpus());
  }
  const absl::Time start = absl::Now();
  v1::Job job;
  RETURN_IF_ERROR(ReadMessage(flags.folder / kJobFile, job));
  at::set_num_threads(flags.threads);
  // Each step frees and allocates the same large blocks. Handing them back to
  // the kernel in between costs a page fault for every page.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  // A rank must not outlive its launcher.
  if (flags.ranks > 1) prctl(PR_SET_PDEATHSIG, SIGKILL);
  const auto host = flags.ranks > 1 ? JoinMpiRanks() : SingleRank();
  std::unique_ptr<Collective> gpus;
  if (flags.gpu) {
    ASSIGN_OR_RETURN(gpus, JoinGpus(*host));
    flags.placement.device = c10::Device(c10::kCUDA, host->rank());
    flags.placement.type = c10::kBFloat16;
  }
  if (flags.checkpoints.empty()) {
    flags.checkpoints = flags.folder / kCheckpointsFolder;
  }
  const bool first = host->rank() == 0;
  Reporter reporter(flags.folder);
  const auto report = [&](const Progress& progress) {
    if (first) reporter.Report(progress);
  };
  v1::Result result =
      Execute(flags.command, {tasks, job, flags.folder, flags.placement,
                              gpus ? *gpus : *host, report, flags.checkpoints,
                              absl::Seconds(flags.checkpoint_seconds)});
  result.mutable_outcome()->set_peak_bytes(gpus ? PeakGpuBytes(host->rank())
                                                : PeakResidentBytes());
  result.mutable_outcome()->set_seconds(
      absl::ToDoubleSeconds(absl::Now() - start));
  const bool failed = result.outcome().failure() != v1::FAILURE_UNSPECIFIED;
  if (!first && !failed) return absl::OkStatus();
  reporter.Finish(result.outcome());
  const absl::Status written = WriteMessage(flags.folder / kResultFile, result);
  // The other ranks may be waiting for this one. Leaving without a farewell
  // makes their launcher end them.
  if (failed || !written.ok()) {
    std::_Exit(written.ok() ? 1 : ReportExit("temper-runner", written));
  }
  return absl::OkStatus();
}

}  // namespace

int RunnerMain(int argc, char** argv, const std::vector<KnownTask>& tasks) {
  Flags flags;
  CLI::App app("Trains and scores one run. temper and temper-worker start it.");
  app.add_option("command", flags.command)
      ->required()
      ->check(CLI::IsMember({"run", "prepare", "train", "score", "inspect",
                             "fetch", "shape", "topology", "tokens", "gpus"}));
  app.add_option("folder", flags.folder, "Has job.json; gets result.json")
      ->required();
  app.add_option("--threads", flags.threads, "Threads for each rank")
      ->check(CLI::PositiveNumber);
  app.add_option("--ranks", flags.ranks, "How many mpiexec started");
  app.add_flag("--gpu", flags.gpu, "Each rank takes the GPU of its number");
  app.add_option("--halvings", flags.placement.halvings,
                 "Of the size of a micro-batch")
      ->check(CLI::Range(0, 16));
  app.add_flag("--recompute", flags.placement.recompute,
               "Recompute activations to save memory");
  app.add_option("--checkpoints", flags.checkpoints,
                 "Where to save them, and resume from");
  app.add_option("--checkpoint-seconds", flags.checkpoint_seconds,
                 "Time between them");
  app.footer("Example: temper-runner score runs/winner");
  if (const auto code = ParseFlags(app, argc, argv)) return *code;
  // Taking libtorch apart would keep the next run waiting for a tenth of a
  // second.
  std::_Exit(ReportExit("temper-runner", Run(flags, tasks)));
}

}  // namespace temper
