#include "worker/runner/runner.h"

#include <cstdio>
#include <cstdlib>

#include "common/command_line.h"
#include "common/run_folder.h"
#include "common/status.h"
#include "common/version.h"
#include "worker/device/gpu.h"
#include "worker/runner/run_command.h"

namespace temper {
namespace {

int Run(const RunOptions& options, const std::vector<KnownTask>& tasks) {
  if (options.command == "gpus") {
    v1::Machine machine = ListGpus();
    machine.set_obeys_compute(true);
    return ReportExit("temper-runner",
                      WriteMessage(options.folder / kAnswerFile, machine));
  }
  const absl::StatusOr<bool> succeeded = RunCommand(options, tasks);
  if (!succeeded.ok()) return ReportExit("temper-runner", succeeded.status());
  return *succeeded ? 0 : 1;
}

}  // namespace

int RunnerMain(int argc, char** argv, const std::vector<KnownTask>& tasks) {
  RunOptions options;
  CLI::App app("Trains and scores one run. temper and temper-worker start it.");
  app.add_option("command", options.command)
      ->required()
      ->check(
          CLI::IsMember({"run", "prepare", "train", "score", "merge", "inspect",
                         "fetch", "shape", "topology", "tokens", "gpus"}));
  app.add_option("folder", options.folder, "Has job.json; gets result.json")
      ->required();
  app.add_option("--threads", options.threads, "Threads for each rank")
      ->check(CLI::PositiveNumber);
  app.add_option("--ranks", options.ranks, "Processes to divide the run among")
      ->check(CLI::Range(1, 64));
  app.add_option("--rank-timeout", options.rank_timeout_seconds,
                 "Seconds that the ranks wait for one that shows no progress")
      ->check(CLI::PositiveNumber);
  app.add_flag("--gpu", options.gpu, "Each rank takes the GPU of its number");
  app.add_flag("--share-gpus", options.share_gpus,
               "Let ranks share a GPU; slow, and only for tests");
  app.add_option("--memory-limit", options.memory_limit_bytes,
                 "Bytes that a rank may allocate on its device");
  app.add_flag("--portable", options.placement.portable,
               "On a CPU, run the operations that a GPU would");
  app.add_option("--halvings", options.placement.halvings,
                 "Of the size of a micro-batch")
      ->check(CLI::Range(0, 16));
  app.add_flag("--recompute", options.placement.recompute,
               "Recompute activations to save memory");
  app.add_option("--checkpoints", options.checkpoints,
                 "Where to save them, and resume from");
  app.add_option("--checkpoint-seconds", options.checkpoint_seconds,
                 "Time between them");
  app.set_version_flag("--version", std::string(Version()));
  app.footer(
      "Examples: temper-runner score runs/winner\n          temper-runner "
      "selftest");
  if (const auto code = ParseFlags(app, argc, argv)) return *code;
  // Taking libtorch apart would keep the next run waiting for a tenth of a
  // second.
  std::_Exit(Run(options, tasks));
}

}  // namespace temper
