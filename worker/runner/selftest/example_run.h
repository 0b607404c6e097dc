// Runs of the built-in examples, on the practice model, for the self-test.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/progress.h"
#include "common/run/runner_command.h"
#include "temper/v1/job.pb.h"
#include "worker/runner/ops/placement.h"

namespace temper::selftest {

// The campaign that `yaml` would be as a file in `folder`, with no key fixed.
// Its data is put there too.
absl::StatusOr<v1::Campaign> InspectedCampaign(std::string_view yaml,
                                               const Path& folder);

// The campaign of examples/TASK/practice, with `more` YAML added to its file
// and no key fixed. Its data is put in `folder`.
absl::StatusOr<v1::Campaign> ExampleCampaign(std::string_view task,
                                             std::string_view more,
                                             const Path& folder);

// A public run of `recipe`, which is YAML.
absl::StatusOr<v1::Job> ExampleJob(
    const v1::Campaign& campaign, std::string_view recipe,
    const std::vector<std::string>& overrides = {});

// Carries out a runner's `command` in this process. A failed run is an error.
absl::StatusOr<v1::Result> ExecuteHere(
    run::RunnerCommand command, const v1::Job& job, const Path& folder,
    ops::Placement placement = {}, const ProgressFn& progress = IgnoreProgress);

// The largest gap between two runs' losses, divided by the range of
// `expected`'s.
double LossError(const v1::Result& found, const v1::Result& expected);

// The largest gap between two runs' metrics, each divided by the larger of 1
// and the expected value. Speeds are left out.
double MetricError(const v1::Result& found, const v1::Result& expected);

}  // namespace temper::selftest
