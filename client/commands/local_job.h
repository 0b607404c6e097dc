// A job from a recipe file and a campaign file, for the commands that need no
// server.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/commands/shared_flags.h"
#include "common/base/json_file.h"
#include "common/run/runner_command.h"
#include "temper/v1/job.pb.h"

namespace temper::client {

struct LocalRecipeFlags : CampaignFileFlags {
  void AddTo(CLI::App& app) override {
    CampaignFileFlags::AddTo(app);
    AddRecipe(app, file, overrides);
  }

  std::string file;
  std::vector<std::string> overrides;
};

struct LocalJob {
  v1::Job job;
  Json summary;  // Of the campaign's data, if that was read.
};

// `pin` is how to read the campaign's model, if at all: see PinModel. With no
// recipe file, the job has no recipe.
absl::StatusOr<LocalJob> LoadJob(const LocalRecipeFlags& flags,
                                 std::optional<run::RunnerCommand> pin);

}  // namespace temper::client
