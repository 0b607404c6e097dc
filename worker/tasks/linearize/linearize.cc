#include "worker/tasks/linearize/linearize.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/files.h"
#include "common/input/task_options.h"
#include "common/progress.h"
#include "common/statistics/paired.h"
#include "common/status.h"
#include "worker/model/named_tensors.h"
#include "worker/model/weights.h"
#include "worker/ranks/collective.h"
#include "worker/score/quiz.h"
#include "worker/score/quiz_file.h"
#include "worker/score/readout.h"
#include "worker/tasks/linearize/diagnosis.h"
#include "worker/tasks/linearize/distillation.h"
#include "worker/tasks/linearize/gated_layers.h"
#include "worker/tasks/tables.h"
#include "worker/tasks/task.h"
#include "worker/tasks/user_data.h"
#include "worker/text/rows.h"
#include "worker/text/tokenizer.h"
#include "worker/train/objective.h"

namespace temper {
namespace {

constexpr size_t kDiagnosedQuestions = 64;

// Gives `hybrid` the adapters that a distillation saved, already scaled.
void AttachSavedAdapters(const NamedTensors& tensors, Weights& hybrid) {
  for (Weight& weight : hybrid.all()) {
    const std::string& name = weight.info.name;
    if (!tensors.contains(name + ".lora_A")) continue;
    weight.adapter =
        Adapter{.a = tensors[name + ".lora_A"], .b = tensors[name + ".lora_B"]};
  }
}

absl::Status AddDiagnosis(const Weights& teacher, const Weights& hybrid,
                          const NamedTensors& tensors, const Quiz& quiz,
                          const RowEncoder& encoder, const ProgressFn& progress,
                          v1::Result& result) {
  std::vector<Sequence> texts(std::min(quiz.size(), kDiagnosedQuestions));
  for (size_t i = 0; i < texts.size(); ++i) {
    ASSIGN_OR_RETURN(Tokens prompt,
                     encoder.Prompt(quiz[i].question, quiz[i].system));
    texts[i] = AskingNext(std::move(prompt));
  }
  const std::map<int, Diagnosis> layers =
      Diagnose(teacher, hybrid, tensors, texts, progress);
  if (layers.empty()) {
    return BadInput(
        "these weights have no linear layer; this task scores only what it "
        "trained");
  }
  auto& metrics = *result.mutable_outcome()->mutable_metrics();
  metrics["capacity"] = metrics["compounding"] = 0;
  v1::Detail::Table& table =
      AddTable(*result.mutable_detail(), "layers",
               "Cosine with the teacher's output, by layer",
               {"layer", "capacity", "compounding"});
  for (const auto& [layer, found] : layers) {
    metrics["capacity"] += found.capacity / layers.size();
    metrics["compounding"] += found.compounding / layers.size();
    AddRow(table, {absl::StrCat(layer), absl::StrFormat("%.3f", found.capacity),
                   absl::StrFormat("%.3f", found.compounding)});
  }
  return absl::OkStatus();
}

// `teacher` is null if these are its own marks.
void AddMarks(const Quiz& quiz, const Marks& marks, const v1::Detail* teacher,
              v1::Result& result) {
  auto& items = *result.mutable_detail()->mutable_items();
  items["accuracy"].mutable_values()->Assign(marks.right.begin(),
                                             marks.right.end());
  for (const std::vector<double>& odds : marks.odds) {
    items["picks"].add_values(std::ranges::max_element(odds) - odds.begin());
  }
  const auto& theirs = teacher == nullptr ? items : teacher->items();
  double agreed = 0;
  for (int i = 0; i < std::ssize(quiz); ++i) {
    agreed += items["picks"].values(i) == theirs.at("picks").values(i) ? 1 : 0;
  }
  const auto& before = theirs.at("accuracy").values();
  const v1::Comparison gap =
      CompareItems(std::vector(before.begin(), before.end()), marks.right, {});
  v1::Outcome& outcome = *result.mutable_outcome();
  auto& metrics = *outcome.mutable_metrics();
  metrics["accuracy"] = marks.mean();
  metrics["agreement"] = agreed / quiz.size();
  metrics["gap_low"] = gap.interval().low();
  metrics["gap_high"] = gap.interval().high();
  metrics["capacity"] = metrics["compounding"] = 1;
  if (gap.interval().high() < 0) outcome.add_notes("below_teacher");
  outcome.set_score(gap.difference());
}

class Linearize final : public Task {
 public:
  absl::StatusOr<OptionValues> TakeData(
      const TaskContext& context) const override {
    return TakeUserData(context, {.reply_tokens = 0});
  }

  absl::Status Prepare(const TaskContext& context,
                       const Problem& /*problem*/) const override {
    return LinkRows(context);
  }

  absl::StatusOr<std::unique_ptr<Objective>> MakeObjective(
      const TaskContext& context, uint64_t training_seed) const override {
    return MakeDistillation(context, training_seed);
  }

  absl::StatusOr<v1::Result> Score(const TaskContext& context,
                                   const Problem& problem, const Path& weights,
                                   const v1::Result* base,
                                   Collective& ranks) const override {
    ASSIGN_OR_RETURN(const Quiz quiz, QuizFor(context, problem));
    ASSIGN_OR_RETURN(const auto encoder, RowEncoder::Load(context.base_model));
    ASSIGN_OR_RETURN(
        const Weights teacher,
        Weights::Load(context.base_model, context.placement, context.progress));
    NamedTensors tensors(context.placement);
    if (base != nullptr) {
      ASSIGN_OR_RETURN(tensors, NamedTensors::Load(weights, context.placement));
    }
    const auto hybrid = std::make_shared<Weights>(Hybrid(teacher, tensors));
    AttachSavedAdapters(tensors, *hybrid);
    ASSIGN_OR_RETURN(
        const Marks marks,
        AskQuiz(quiz, {}, encoder, Readout(hybrid, ranks, context.progress)));
    v1::Result result;
    AddMarks(quiz, marks, base == nullptr ? nullptr : &base->detail(), result);
    if (base != nullptr) {
      RETURN_IF_ERROR(AddDiagnosis(teacher, *hybrid, tensors, quiz, encoder,
                                   context.progress, result));
    }
    return result;
  }
};

}  // namespace

std::shared_ptr<const Task> MakeLinearize() {
  return std::make_shared<Linearize>();
}

}  // namespace temper
