#include "worker/runner/selftest/example_run.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/resources.h"
#include "common/base/status.h"
#include "common/run/run_folder.h"
#include "common/spec/campaign_file.h"
#include "common/spec/recipe_file.h"
#include "common/spec/seeds.h"
#include "common/spec/task_options.h"
#include "worker/runner/commands/execute.h"
#include "worker/runner/ranks/collective.h"
#include "worker/runner/task/task.h"

namespace temper::selftest {
namespace {

v1::Job JobOf(const v1::Campaign& campaign) {
  v1::Job job;
  *job.mutable_campaign() = campaign;
  job.set_split(v1::SPLIT_PUBLIC);
  *job.mutable_seeds() = spec::DeriveSeeds("", v1::SPLIT_PUBLIC, 0);
  return job;
}

}  // namespace

absl::StatusOr<v1::Campaign> ExampleCampaign(std::string_view task,
                                             std::string_view more,
                                             const Path& folder) {
  const Path example = Path("examples") / task / "practice";
  for (const Resource& resource : AllResources()) {
    const Path path = resource.path;
    if (path.parent_path() != example) continue;
    RETURN_IF_ERROR(
        WriteFile(folder / path.filename(), resource.content, {.sync = false}));
  }
  return InspectedCampaign(
      absl::StrCat(ResourceAt((example / "campaign.yaml").string()), more),
      folder);
}

absl::StatusOr<v1::Campaign> InspectedCampaign(std::string_view yaml,
                                               const Path& folder) {
  v1::InputFile file;
  file.set_name(folder / "campaign.yaml");
  file.set_content(yaml);
  ASSIGN_OR_RETURN(
      v1::Campaign campaign,
      spec::ParseCampaign(file, spec::BuiltInTasks(), absl::Now()));
  campaign.clear_fixed();
  RETURN_IF_ERROR(
      ExecuteHere(run::RunnerCommand::kInspect, JobOf(campaign), folder)
          .status());
  campaign.Clear();
  RETURN_IF_ERROR(run::ReadMessage(folder / run::kAnswerFile, campaign));
  return campaign;
}

absl::StatusOr<v1::Job> ExampleJob(const v1::Campaign& campaign,
                                   std::string_view recipe,
                                   const std::vector<std::string>& overrides) {
  v1::InputFile file;
  file.set_name("selftest");
  file.set_content(recipe);
  v1::Job job = JobOf(campaign);
  ASSIGN_OR_RETURN(*job.mutable_recipe(),
                   spec::ParseRecipe(file, overrides, campaign));
  return job;
}

absl::StatusOr<v1::Result> ExecuteHere(run::RunnerCommand command,
                                       const v1::Job& job, const Path& folder,
                                       ops::Placement placement,
                                       const ProgressFn& progress) {
  v1::Result result = commands::Execute(
      command,
      {task::RegisteredTasks(), job, folder, placement, *ranks::SingleRank(),
       progress, folder / run::kCheckpointsFolder, absl::InfiniteDuration()});
  if (result.outcome().failure() == v1::FAILURE_UNSPECIFIED) return result;
  return absl::AbortedError(result.outcome().reason());
}

double LossError(const v1::Result& found, const v1::Result& expected) {
  const auto& right = expected.detail().losses();
  if (found.detail().losses_size() != right.size()) return NAN;
  double gap = 0;
  for (int step = 0; step < right.size(); ++step) {
    if (!std::isfinite(found.detail().losses(step))) return INFINITY;
    gap = std::max(gap, std::abs(found.detail().losses(step) - right[step]));
  }
  return gap / (std::ranges::max(right) - std::ranges::min(right));
}

double MetricError(const v1::Result& found, const v1::Result& expected) {
  double gap = 0;
  const auto& own = found.outcome().metrics();
  const auto& theirs = expected.outcome().metrics();
  for (const auto& [name, right] : theirs) {
    if (name == "tokens_per_second") continue;
    const auto ours = own.find(name);
    if (ours == own.end() || !std::isfinite(ours->second)) {
      return INFINITY;
    }
    // A near tie that flips counts once: in its metric, and not again in the
    // ends of that one's interval.
    std::string_view mean = name;
    const bool is_end = absl::ConsumeSuffix(&mean, "_low") ||
                        absl::ConsumeSuffix(&mean, "_high");
    double shift = 0;
    if (is_end) {
      shift = theirs.contains(mean) && own.contains(mean)
                  ? own.at(mean) - theirs.at(mean)
                  : found.outcome().score() - expected.outcome().score();
    }
    gap = std::max(gap, std::abs(ours->second - shift - right) /
                            std::max(1.0, std::abs(right)));
  }
  return gap;
}

}  // namespace temper::selftest
