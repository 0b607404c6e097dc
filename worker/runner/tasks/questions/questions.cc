#include "worker/runner/tasks/questions/questions.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/spec/task_options.h"
#include "worker/runner/ops/ranks/collective.h"
#include "worker/runner/score/panel.h"
#include "worker/runner/score/panel_plan.h"
#include "worker/runner/score/quiz.h"
#include "worker/runner/score/quiz_file.h"
#include "worker/runner/score/readout.h"
#include "worker/runner/tasks/questions/changes.h"
#include "worker/runner/tasks/shared/task.h"
#include "worker/runner/tasks/shared/text_scoring.h"
#include "worker/runner/tasks/shared/text_training.h"
#include "worker/runner/tasks/shared/user_data.h"
#include "worker/runner/text/rows.h"
#include "worker/runner/train/objective.h"
#include "worker/runner/train/transcripts.h"

namespace temper::tasks::questions {
namespace {

constexpr size_t kSamplesOfEachKind = 3;
constexpr double kLeastToKeep = 20;

score::GradingOptions MarkingOf(const v1::Campaign& campaign) {
  return {static_cast<int>(campaign.options().at("reply_tokens").integer()),
          campaign.options().at("match").choice() == "exact"};
}

// A few of the questions, without their choices, and a few general prompts.
absl::StatusOr<score::Quiz> SamplePrompts(const score::Quiz& quiz,
                                          const TaskContext& context,
                                          const text::RowEncoder& encoder) {
  ASSIGN_OR_RETURN(std::vector<std::string> general,
                   train::GeneralPrompts(context.base_model));
  std::erase_if(general, [&](const std::string& prompt) {
    return !encoder.Prompt(prompt).ok();
  });
  score::Quiz prompts;
  for (size_t i = 0; i < std::min(kSamplesOfEachKind, quiz.size()); ++i) {
    prompts.push_back({quiz[i].system, quiz[i].question});
  }
  for (size_t i = 0; i < std::min(kSamplesOfEachKind, general.size()); ++i) {
    prompts.push_back({"", general[i * general.size() / kSamplesOfEachKind]});
  }
  return prompts;
}

// One scoring of one model.
struct Exam {
  // Adds the metric `name`.
  absl::Status Ask(const score::Quiz& quiz, const std::string& name,
                   const std::string& prefix, const std::string& what) {
    ASSIGN_OR_RETURN(
        const score::Grades grades,
        score::AskQuiz(quiz, MarkingOf(context.campaign), encoder, model));
    (*result.mutable_outcome()->mutable_metrics())[name] = grades.mean();
    v1::Detail& detail = *result.mutable_detail();
    KeepGrades(name, grades, !problem.secret && base == nullptr, detail);
    if (!problem.secret && base != nullptr) {
      AddWonAndLost(name, prefix, what, quiz, grades, base->detail(), detail);
    }
    return absl::OkStatus();
  }

  absl::Status MeasureRetention() {
    ASSIGN_OR_RETURN(const score::Quiz keep, QuizOf(context, "keep"));
    if (keep.empty()) {
      ASSIGN_OR_RETURN(const score::PanelPool pool,
                       PanelPoolFor(context, problem));
      const score::PanelPlan panel = PanelFor(pool, context, problem);
      ASSIGN_OR_RETURN(const score::PanelAnswers answers,
                       score::AskPanel(panel, encoder, model));
      return score::AddPanelMetrics(panel, answers, base, result);
    }
    RETURN_IF_ERROR(Ask(keep, "keep_accuracy", "keep_", "Questions to keep"));
    auto& metrics = *result.mutable_outcome()->mutable_metrics();
    const double now = metrics.at("keep_accuracy");
    const double before =
        base == nullptr ? now : base->outcome().metrics().at("keep_accuracy");
    if (before * keep.size() < kLeastToKeep - 1e-6) {
      result.mutable_outcome()->add_notes("little_to_keep");
    }
    if (before > 0) metrics["retention"] = std::min(1.0, now / before);
    return absl::OkStatus();
  }

  const TaskContext& context;
  const Problem& problem;
  const text::RowEncoder& encoder;
  const score::Readout& model;
  const v1::Result* base;
  v1::Result result;
};

class QuestionsTask final : public Task {
 public:
  absl::StatusOr<spec::OptionValues> TakeData(
      const TaskContext& context) const override {
    return TakeUserData(context, MarkingOf(context.campaign));
  }

  absl::Status Check(const TaskContext& context) const override {
    if (!context.campaign.options().at("keep").data().name().empty()) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const auto encoder,
                     text::RowEncoder::Load(context.base_model));
    for (const bool secret : {false, true}) {
      ASSIGN_OR_RETURN(const score::PanelPool pool,
                       PanelPoolFor(context, {secret}));
      for (const std::string& text : PanelTexts(pool)) {
        RETURN_IF_ERROR(encoder.Prompt(text).status());
      }
    }
    return absl::OkStatus();
  }

  absl::Status Prepare(const TaskContext& context,
                       const Problem& /*problem*/) const override {
    return LinkRows(context);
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
    ASSIGN_OR_RETURN(const auto encoder,
                     text::RowEncoder::Load(context.base_model));
    ASSIGN_OR_RETURN(const score::Readout model,
                     LoadTunedModel(context, weights, ranks));
    Exam exam{context, problem, encoder, model, base};
    if (!problem.secret) {
      ASSIGN_OR_RETURN(const score::Quiz prompts,
                       SamplePrompts(quiz, context, encoder));
      RETURN_IF_ERROR(
          AddSampleReplies(prompts, MarkingOf(context.campaign), encoder, model,
                           base == nullptr ? nullptr : &base->detail(),
                           *exam.result.mutable_detail()));
    }
    RETURN_IF_ERROR(exam.Ask(quiz, "accuracy", "", "Public questions"));
    RETURN_IF_ERROR(exam.MeasureRetention());
    v1::Outcome& outcome = *exam.result.mutable_outcome();
    ASSIGN_OR_RETURN((*outcome.mutable_metrics())["weight_drift"],
                     model.DriftFrom(context.base_model));
    SetScore(context.campaign, outcome);
    return exam.result;
  }
};

}  // namespace

std::shared_ptr<const Task> MakeQuestionsTask() {
  return std::make_shared<QuestionsTask>();
}

}  // namespace temper::tasks::questions
