// The damage suite, as a campaign's runs take it.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/runner/score/damage/suite.h"
#include "worker/runner/task/task.h"

namespace temper::measure {

// Refuses a campaign whose pools are too small, or that its model cannot be
// asked.
absl::Status CheckDamageSuite(const task::TaskContext& context);

// Whether the model's vocabulary can spell the built-in prompts.
bool CanTakeDamageSuite(const task::TaskContext& context);

// One run's part. Does nothing unless the campaign measures damage.
class DamageExam {
 public:
  // `base` is the base model's result on this split, or null in its own run.
  DamageExam(const task::TaskContext& context, const task::Problem& problem,
             const v1::Result* base, ranks::Collective& ranks)
      : context_(context), problem_(problem), base_(base), ranks_(ranks) {}

  // In the base model's run, this stores its side in `result`.
  absl::Status Ask(const score::Readout& model, v1::Result& result);

  // Call it once that model is freed, since it loads the base model. Adds the
  // metrics and, to a public run, the tables.
  absl::Status Finish(v1::Result& result);

  const score::damage::Report& report() const { return report_; }

 private:
  const task::TaskContext& context_;
  const task::Problem& problem_;
  const v1::Result* base_;
  ranks::Collective& ranks_;
  std::optional<score::damage::Suite> suite_;
  std::vector<score::damage::Observation> observations_;
  score::damage::Report report_;
};

// For `temper damage`: the report on a model folder or an adapter, which is
// also added to `result`. The base model's side is kept in TEMPER_CACHE.
absl::StatusOr<Json> MeasureDamage(const task::TaskContext& context,
                                   const std::string& model_hash,
                                   const Path& tuned, ranks::Collective& ranks,
                                   v1::Result& result);

}  // namespace temper::measure
