#include "worker/runner/stages/scoring.h"

#include <malloc.h>

#include <cmath>
#include <optional>

#include "common/base/status.h"

namespace temper::stages {

absl::Status Score(const Run& run, v1::Result& result) {
  // The allocator keeps what training freed, and scoring's large tensors would
  // come on top of it.
  malloc_trim(0);
  // In bf16, the micro-batch size affects rounding. Score with the same size as
  // the base model, even if training had to halve it.
  task::TaskContext context = run.context;
  context.placement.halvings = 0;
  std::optional<v1::Result> base;
  const auto measure = [&](const Path& folder) -> absl::StatusOr<v1::Result> {
    if (folder != context.base_model) {
      RETURN_IF_ERROR(run.inputs.Add({folder, run.ChecksumsOf(folder)}));
    }
    return run.task.Score(
        {context, run.problem, folder, base ? &*base : nullptr, run.ranks});
  };
  if (run.job.has_base()) {
    base = run.job.base();
  } else if (!context.base_model.empty() && !run.job.is_base()) {
    // A run outside a campaign has to measure the base model itself.
    ASSIGN_OR_RETURN(base, measure(context.base_model));
  }
  ASSIGN_OR_RETURN(const v1::Result scored, measure(run.weights()));
  result.MergeFrom(scored);
  v1::Outcome& outcome = *result.mutable_outcome();
  // Stored weights come without their snapshots.
  for (const int step :
       outcome.rescored() ? std::set<int>() : run.CurveSteps()) {
    const Path folder = run.WeightsAt(step);
    ASSIGN_OR_RETURN(const v1::Result point,
                     folder == run.weights() ? scored : measure(folder));
    (*result.mutable_detail()->mutable_curve())[step] = point.outcome();
  }
  outcome.set_scorer_version(context.campaign.task().scorer_version());
  outcome.set_compute(context.campaign.compute());
  if (!outcome.has_score() || !std::isfinite(outcome.score())) {
    outcome.clear_score();
    outcome.set_failure(v1::FAILURE_SCORER);
  }
  return absl::OkStatus();
}

}  // namespace temper::stages
