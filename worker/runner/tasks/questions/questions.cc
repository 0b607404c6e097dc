#include "worker/runner/tasks/questions/questions.h"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/spec/damage.h"
#include "common/spec/scoring_keys.h"
#include "common/spec/task_options.h"
#include "worker/runner/model/base_weights.h"
#include "worker/runner/ops/ranks/collective.h"
#include "worker/runner/score/panel_plan.h"
#include "worker/runner/score/quiz.h"
#include "worker/runner/score/quiz_file.h"
#include "worker/runner/score/readout.h"
#include "worker/runner/tasks/questions/defaults.h"
#include "worker/runner/tasks/questions/evaluator.h"
#include "worker/runner/tasks/questions/exam.h"
#include "worker/runner/tasks/questions/grading.h"
#include "worker/runner/tasks/shared/damage_scoring.h"
#include "worker/runner/tasks/shared/score_interval.h"
#include "worker/runner/tasks/shared/task.h"
#include "worker/runner/tasks/shared/text_scoring.h"
#include "worker/runner/tasks/shared/text_training.h"
#include "worker/runner/tasks/shared/user_data.h"
#include "worker/runner/text/rows.h"
#include "worker/runner/train/objective.h"

namespace temper::tasks::questions {
namespace {

class QuestionsTask final : public Task {
 public:
  absl::StatusOr<Intake> TakeData(const TaskContext& context) const override {
    ASSIGN_OR_RETURN(UserData data, TakeUserData(context));
    RETURN_IF_ERROR(SettleDefaults(context, data));
    ASSIGN_OR_RETURN(const auto grading, GradingOf(data.intake.campaign));
    RETURN_IF_ERROR(CheckQuestions(context, data, grading));
    RETURN_IF_ERROR(DeclareMetrics(grading, data));
    return std::move(data.intake);
  }

  absl::Status Check(const TaskContext& context) const override {
    RETURN_IF_ERROR(CheckDamageSuite(context));
    if (!context.campaign.options().at("keep").data().name().empty() ||
        !spec::MeasuresRetention(context.campaign)) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const auto encoder, context.Encoder());
    for (const bool secret : {false, true}) {
      ASSIGN_OR_RETURN(const score::PanelPool pool,
                       PanelPoolFor(context, {secret}));
      for (const std::string& query : PanelTexts(pool)) {
        RETURN_IF_ERROR(encoder.DirectPrompt(text::Asking(query)).status());
      }
    }
    return absl::OkStatus();
  }

  absl::Status Prepare(const TaskContext& context,
                       const Problem& problem) const override {
    return LinkRows(context, problem);
  }

  absl::StatusOr<std::unique_ptr<train::Objective>> MakeObjective(
      const TaskContext& context, uint64_t training_seed) const override {
    return MakeTextObjective(context, training_seed);
  }

  absl::StatusOr<v1::Result> Score(const TaskContext& context,
                                   const Problem& problem, const Path& weights,
                                   const v1::Result* base,
                                   ops::Collective& ranks) const override {
    ASSIGN_OR_RETURN(const score::Quiz quiz, QuizFor(context, problem));
    ASSIGN_OR_RETURN(const auto encoder, context.Encoder());
    ASSIGN_OR_RETURN(const auto grading, GradingOf(context.campaign));
    v1::Result result;
    std::vector<std::string> replies;
    DamageExam damage(context, problem, base, ranks);
    {
      // The model is freed before the base model is loaded, or an evaluator
      // runs.
      ASSIGN_OR_RETURN(const score::Readout model,
                       LoadTunedModel(context, weights, ranks));
      Exam exam{context, problem, encoder, model, grading, base, result};
      ASSIGN_OR_RETURN(replies, exam.Take(quiz));
      RETURN_IF_ERROR(damage.Ask(model, result));
    }
    RETURN_IF_ERROR(damage.Finish(result));
    if (context.campaign.has_evaluator()) {
      context.base_weights->Release();
      RETURN_IF_ERROR(Evaluate(
          context, {quiz, replies, weights, problem.secret}, ranks, result));
    }
    if (result.outcome().reason().empty()) {
      SetScore(context.campaign, *result.mutable_outcome());
    }
    if (result.outcome().has_score()) {
      SetScoreInterval(spec::ScoreFactors(context.campaign), result);
    }
    return result;
  }
};

}  // namespace

std::shared_ptr<const Task> MakeQuestionsTask() {
  return std::make_shared<QuestionsTask>();
}

}  // namespace temper::tasks::questions
