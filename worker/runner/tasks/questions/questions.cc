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
#include "common/spec/damage.h"
#include "common/spec/task_options.h"
#include "worker/runner/model/base_weights.h"
#include "worker/runner/ops/ranks/collective.h"
#include "worker/runner/score/panel_plan.h"
#include "worker/runner/score/quiz.h"
#include "worker/runner/score/quiz_file.h"
#include "worker/runner/score/readout.h"
#include "worker/runner/tasks/questions/changes.h"
#include "worker/runner/tasks/questions/evaluator.h"
#include "worker/runner/tasks/questions/grading.h"
#include "worker/runner/tasks/questions/suggestion.h"
#include "worker/runner/tasks/shared/damage_scoring.h"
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
constexpr double kMostUnfinished = 0.5;

// A few of the questions, without their choices, and a few general prompts.
absl::StatusOr<score::Quiz> SamplePrompts(const score::Quiz& quiz,
                                          const TaskContext& context,
                                          const text::RowEncoder& encoder) {
  ASSIGN_OR_RETURN(std::vector<std::string> general,
                   train::GeneralPrompts(context.base_model));
  std::erase_if(general, [&](const std::string& prompt) {
    return !encoder.Prompt(text::Asking(prompt)).ok();
  });
  score::Quiz prompts;
  for (size_t i = 0; i < std::min(kSamplesOfEachKind, quiz.size()); ++i) {
    if (!quiz[i].is_document()) {
      prompts.push_back(
          {quiz[i].system, quiz[i].question, {}, {}, quiz[i].chat});
    }
  }
  for (size_t i = 0; i < std::min(kSamplesOfEachKind, general.size()); ++i) {
    prompts.push_back({"", general[i * general.size() / kSamplesOfEachKind]});
  }
  return prompts;
}

// One scoring of one model.
struct Exam {
  // Returns the replies, which only an evaluator needs.
  absl::StatusOr<std::vector<std::string>> Take(const score::Quiz& quiz) {
    v1::Detail& detail = *result.mutable_detail();
    if (!problem.secret) {
      ASSIGN_OR_RETURN(const score::Quiz prompts,
                       SamplePrompts(quiz, context, encoder));
      RETURN_IF_ERROR(AddSampleReplies(
          prompts, grading, encoder, model,
          base == nullptr ? nullptr : &base->detail(), detail));
    }
    ASSIGN_OR_RETURN(score::Grades grades, Ask(quiz, grading, grading.metric(),
                                               "", "Public questions"));
    if (spec::MeasuresRetention(context.campaign)) {
      RETURN_IF_ERROR(MeasureRetention());
    }
    const bool by_likelihood = grading.match == "likelihood";
    if (!problem.secret && base != nullptr) {
      AddStillWrong(quiz, grades, by_likelihood, detail);
    }
    // A base model is often just wordy.
    if (base != nullptr && grades.unfinished > kMostUnfinished &&
        context.campaign.task().notes().contains("never_ends")) {
      result.mutable_outcome()->add_notes("never_ends");
    }
    ASSIGN_OR_RETURN(
        (*result.mutable_outcome()->mutable_metrics())["weight_drift"],
        model.DriftFrom(*context.base_weights));
    if (by_likelihood && context.campaign.has_evaluator() &&
        std::ranges::none_of(quiz, &score::QuizItem::is_document)) {
      ASSIGN_OR_RETURN(
          grades, score::AskQuiz(quiz, {grading.reply_tokens}, encoder, model));
    }
    return grades.replies;
  }

  // Adds the metric `name`, and the rule's others.
  absl::StatusOr<score::Grades> Ask(const score::Quiz& quiz,
                                    const score::GradingOptions& rule,
                                    const std::string& name,
                                    const std::string& prefix,
                                    const std::string& what) {
    ASSIGN_OR_RETURN(score::Grades grades,
                     score::AskQuiz(quiz, rule, encoder, model));
    auto& metrics = *result.mutable_outcome()->mutable_metrics();
    v1::Detail& detail = *result.mutable_detail();
    metrics[name] = grades.mean();
    for (const auto& [other, values] : grades.others) {
      metrics[other] = score::MeanOf(values);
      if (other != context.campaign.task().paired_metric()) continue;
      (*detail.mutable_items())[other].mutable_values()->Assign(values.begin(),
                                                                values.end());
    }
    const bool shown = !problem.secret && rule.match != "likelihood";
    KeepGrades(name, grades, shown && base == nullptr, detail);
    if (shown && base != nullptr) {
      AddWonAndLost(name, prefix, what, quiz, grades, base->detail(), detail);
    }
    return grades;
  }

  absl::Status MeasureRetention() {
    ASSIGN_OR_RETURN(const score::Quiz keep, QuizOf(context, "keep"));
    if (keep.empty()) {
      ASSIGN_OR_RETURN(const score::PanelPool pool,
                       PanelPoolFor(context, problem));
      return TakePanel(context, PanelFor(pool, context, problem), encoder,
                       model, base, result);
    }
    RETURN_IF_ERROR(Ask(keep, KeepGrading(grading), "keep_accuracy", "keep_",
                        "Questions to keep")
                        .status());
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
  const score::GradingOptions& grading;
  const v1::Result* base;
  v1::Result& result;
};

class QuestionsTask final : public Task {
 public:
  absl::StatusOr<Intake> TakeData(const TaskContext& context) const override {
    ASSIGN_OR_RETURN(const auto grading, GradingOf(context.campaign));
    ASSIGN_OR_RETURN(UserData data, TakeUserData(context, grading));
    RETURN_IF_ERROR(DeclareMetrics(context.campaign, grading, data));
    ASSIGN_OR_RETURN(const auto encoder, context.Encoder());
    ASSIGN_OR_RETURN(const Json suggested, SuggestGrading(data, encoder));
    data.intake.summary["suggested"] = suggested;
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
    return result;
  }
};

}  // namespace

std::shared_ptr<const Task> MakeQuestionsTask() {
  return std::make_shared<QuestionsTask>();
}

}  // namespace temper::tasks::questions
