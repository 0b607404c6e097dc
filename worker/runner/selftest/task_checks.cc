// Each task's own stages. Training is compared by its losses. Scoring is
// compared on the same weights, so that training's errors stay out of it.
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "worker/runner/selftest/check.h"
#include "worker/runner/selftest/example_run.h"
#include "worker/runner/task/task.h"

namespace temper::selftest {
namespace {

struct TaskCase {
  const char* task;
  const char* campaign;  // More keys for its example.
  const char* recipe;
  const char* control = "lr=1e-5";
};

constexpr TaskCase kTaskCases[] = {
    {"matching-game", "options: {panel_items: 30}",
     "{lr: 1e-3, steps: 30, l2_sp: 1e-2, format: {chat: 0.5, documents: 0.5}}"},
    {"questions", "  panel_items: 30",
     "{lr: 1e-2, steps: 20, lora: {rank: 16}, replay: 0.25}"},
    {"linearize", "",
     "{lr: 3e-3, steps: 20, lora: {rank: 8}, modules: mlp, options: {replaced: "
     "1, matching: 1}}"},
    {"group-composition", "options: {depth: 8}",
     "{lr: 3e-3, steps: 30, options: {group: s3}}"},
    {"ablation", "",
     "{lr: 3e-3, steps: 10, batch_size: 4, options: {routing: on, latent: on, "
     "memory: on}}"},
};

struct Tolerances {
  c10::ScalarType type;
  double losses;
  double metrics;  // One near tie moves an accuracy by a whole question.
};
constexpr Tolerances kTolerances[] = {{c10::kFloat, 5e-3, 1e-2},
                                      {c10::kBFloat16, 0.1, 0.03}};

Findings CheckTask(const TaskCase& test, const CheckContext& context) {
  const Path& folder = context.folder;
  ASSIGN_OR_RETURN(const v1::Campaign campaign,
                   ExampleCampaign(test.task, test.campaign, folder));
  ASSIGN_OR_RETURN(const v1::Job job, ExampleJob(campaign, test.recipe));
  ASSIGN_OR_RETURN(const v1::Job wrong,
                   ExampleJob(campaign, test.recipe, {test.control}));
  ASSIGN_OR_RETURN(const v1::Result control,
                   ExecuteHere(run::RunnerCommand::kRun, wrong, folder));
  ASSIGN_OR_RETURN(const v1::Result reference,
                   ExecuteHere(run::RunnerCommand::kRun, job, folder));

  // Scoring comes first, while the folder has the reference's weights.
  std::vector<Finding> findings;
  for (const bool scoring : {true, false}) {
    for (const Tolerances& allowed : kTolerances) {
      if (allowed.type != c10::kFloat && !campaign.task().has_base_model()) {
        continue;
      }
      ASSIGN_OR_RETURN(const v1::Result found,
                       ExecuteHere(scoring ? run::RunnerCommand::kScore
                                           : run::RunnerCommand::kTrain,
                                   job, folder, context.Tested(allowed.type)));
      const auto error = scoring ? MetricError : LossError;
      findings.push_back(
          {absl::StrCat(scoring ? "score " : "train ", TypeName(allowed.type)),
           Measurement{error(found, reference),
                       scoring ? allowed.metrics : allowed.losses,
                       error(control, reference), test.control}});
    }
  }
  return findings;
}

}  // namespace

std::vector<Check> TaskChecks() {
  std::vector<Check> checks;
  for (const task::KnownTask& known : task::RegisteredTasks()) {
    const std::string& name = known.spec.name();
    checks.push_back(
        {"task/" + name, [name](const CheckContext& context) -> Findings {
           for (const TaskCase& test : kTaskCases) {
             if (test.task == name) return CheckTask(test, context);
           }
           return absl::NotFoundError("this task has no row in kTaskCases");
         }});
  }
  return checks;
}

}  // namespace temper::selftest
