#include "client/local_runner.h"

#include "absl/time/clock.h"
#include "client/render/live.h"
#include "common/home.h"
#include "common/input/campaign_file.h"
#include "common/input/task_options.h"
#include "common/run_folder.h"
#include "common/runner_process.h"
#include "common/seeds.h"
#include "common/status.h"

namespace temper {

v1::Job PublicJob(const v1::Campaign& campaign, const v1::Recipe& recipe) {
  v1::Job job;
  *job.mutable_campaign() = campaign;
  *job.mutable_recipe() = recipe;
  job.set_split(v1::SPLIT_PUBLIC);
  *job.mutable_seeds() = DeriveSeeds("", v1::SPLIT_PUBLIC, 0);
  return job;
}

absl::StatusOr<ScratchFolder> ScratchFolder::In(const Path& parent) {
  ASSIGN_OR_RETURN(Path path, MakeUniqueFolder(parent, ".temper-"));
  return ScratchFolder(std::move(path));
}

absl::StatusOr<v1::Result> RunLocally(std::string_view command,
                                      const v1::Job& job, const Path& folder,
                                      int ranks) {
  CatchStopSignals();
  ASSIGN_OR_RETURN(
      RunnerProcess runner,
      RunnerProcess::Start({.program = SiblingProgram("temper-runner"),
                            .command = std::string(command),
                            .folder = folder,
                            .ranks = ranks},
                           job));
  LiveDisplay display;
  while (!StopRequested()) {
    if (auto result = runner.Wait(absl::Milliseconds(100))) {
      // The folder may not outlive this call, so show the log now.
      if (result->outcome().failure() == v1::FAILURE_INFRASTRUCTURE) {
        display.Print(runner.ReadLog(0, 1 << 16));
      }
      return *std::move(result);
    }
    const v1::Progress progress = runner.progress();
    if (progress.stage() == "start") continue;
    display.Show(ProgressBar(progress));
    display.Milestone("stage", progress.stage() + "...");
  }
  return absl::CancelledError("interrupted");
}

absl::Status StatusOf(const v1::Outcome& outcome) {
  if (outcome.failure() == v1::FAILURE_UNSPECIFIED) return absl::OkStatus();
  if (outcome.failure() == v1::FAILURE_REFUSED)
    return BadInput(outcome.reason());
  return absl::AbortedError(outcome.reason());
}

absl::StatusOr<Json> AskRunner(std::string_view question, const v1::Job& job) {
  ASSIGN_OR_RETURN(const auto folder, ScratchFolder::In(CacheFolder()));
  ASSIGN_OR_RETURN(const auto result, RunLocally(question, job, folder.path()));
  RETURN_IF_ERROR(StatusOf(result.outcome()));
  return ReadJsonObject(folder.path() / kAnswerFile);
}

absl::Status PinModel(v1::Campaign& campaign) {
  ASSIGN_OR_RETURN(const Json pinned,
                   AskRunner("inspect", PublicJob(campaign)));
  if (pinned.empty()) return absl::OkStatus();
  v1::BaseModel& model = *campaign.mutable_model();
  model.set_revision(pinned.value("revision", ""));
  model.set_content_hash(pinned.value("content_hash", ""));
  model.set_layers(pinned.value("layers", 0));
  return absl::OkStatus();
}

absl::StatusOr<v1::Campaign> LoadCampaign(const std::string& path) {
  if (path.empty()) return DefaultCampaign();
  ASSIGN_OR_RETURN(const v1::InputFile file, ReadInputFile(path));
  return ParseCampaign(file, BuiltInTasks(), absl::Now());
}

}  // namespace temper
