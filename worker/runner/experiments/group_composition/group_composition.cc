// Does a recurrent model compose beyond the depth it trained at?
// docs/studies.md describes it.
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "ATen/core/grad_mode.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/files.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "worker/runner/experiments/group_composition/composer.h"
#include "worker/runner/experiments/group_composition/group.h"
#include "worker/runner/experiments/group_composition/instrument.h"
#include "worker/runner/model/diverged.h"
#include "worker/runner/model/named_tensors.h"
#include "worker/runner/model/streams.h"
#include "worker/runner/ranks/collective.h"
#include "worker/runner/score/tables.h"
#include "worker/runner/task/task.h"
#include "worker/runner/train/objective.h"

namespace temper::experiments::group_composition {
namespace {

constexpr int kTrainedDepth = 8;
constexpr int kWordsForLoss = 256;  // At each trained depth.
constexpr double kConverged = 0.02;

Composer ComposerFor(const task::TaskContext& context,
                     model::NamedTensors tensors) {
  return {Group::Named(context.RecipeOption("group").choice()),
          context.RecipeOption("factors").integer(),
          context.RecipeOption("beta_max").number(), std::move(tensors)};
}

class ComposerObjective final : public train::Objective {
 public:
  ComposerObjective(const task::TaskContext& context, uint64_t seed)
      : composer_(
            ComposerFor(context, model::NamedTensors(context.placement, seed))),
        size_(context.recipe.batch_size()),
        seed_(seed) {
    composer_.Initialize();
  }

  std::vector<model::Parameter> Parameters() override {
    return composer_.tensors.parameters();
  }

  std::vector<train::MicroBatch> Batch(int step, int ranks) override {
    Random random(seed_, model::kBatchStream, step);
    depth_ = 1 + random.Below(kTrainedDepth);
    return train::DivideBatch(composer_.group.DrawWords(size_, depth_, random),
                              ranks,
                              [this](const std::vector<GroupWord>& words) {
                                return composer_.Loss(words);
                              });
  }

  const ops::Placement& placement() const override {
    return composer_.tensors.placement();
  }
  int64_t BatchTokens() const override { return int64_t{size_} * depth_; }
  absl::Status Save(const Path& folder) const override {
    return composer_.tensors.Save(folder);
  }

 private:
  Composer composer_;
  int size_;
  uint64_t seed_;
  int depth_ = 0;
};

absl::StatusOr<Reading> ReadAt(const Composer& composer, int depth,
                               uint64_t seed) {
  Random random(seed, 0, depth);
  const std::vector<GroupWord> words =
      composer.group.DrawWords(kWordsADepth, depth, random);
  // Eigen's matrices are column-major.
  const at::Tensor all =
      composer.Outputs(words).mT().to(at::kCPU, at::kDouble).contiguous();
  if (!all.isfinite().all().item<bool>()) {
    return model::DivergedError(
        "the model's outputs are not finite; try a lower lr");
  }
  std::vector<Matrix> outputs(words.size());
  std::vector<Matrix> products(words.size());
  for (int i = 0; i < kWordsADepth; ++i) {
    outputs[i] = Eigen::Map<const Matrix>(all[i].const_data_ptr<double>(),
                                          all.size(1), all.size(2));
    products[i] = composer.group.Product(words[i]);
  }
  return ReadOutputs(outputs, products);
}

class GroupComposition final : public task::Task {
 public:
  absl::StatusOr<std::unique_ptr<train::Objective>> MakeObjective(
      const task::TaskContext& context, uint64_t training_seed) const override {
    return std::make_unique<ComposerObjective>(context, training_seed);
  }

  absl::StatusOr<v1::Result> Score(
      const task::Scoring& scoring) const override {
    const auto& [context, problem, weights, base, ranks] = scoring;
    ASSIGN_OR_RETURN(model::NamedTensors tensors,
                     model::NamedTensors::Load(weights, context.placement));
    const Composer composer = ComposerFor(context, std::move(tensors));
    const at::NoGradGuard no_grad;
    v1::Result result;
    auto& metrics = *result.mutable_outcome()->mutable_metrics();
    v1::Detail& detail = *result.mutable_detail();
    v1::Detail::Table& table = score::AddTable(
        detail, "depths", "By depth", {"depth", "recovery", "effective rank"});
    const int deepest = context.campaign.options().at("depth").integer();
    for (int depth = 1; depth <= deepest; ++depth) {
      ASSIGN_OR_RETURN(const Reading reading,
                       ReadAt(composer, depth, problem.topology_seed));
      (*detail.mutable_items())["recovery"].add_values(reading.recovery);
      (*detail.mutable_items())["effective_rank"].add_values(
          reading.effective_rank);
      if (depth % 8 == 0 || depth == 2 || depth == 4 || depth == deepest) {
        score::AddRow(table, {absl::StrCat(depth),
                              absl::StrFormat("%.2f", reading.recovery),
                              absl::StrFormat("%.2f", reading.effective_rank)});
      }
      metrics["recovery_mean"] += reading.recovery / deepest;
      metrics["recovery"] = reading.recovery;
      metrics["effective_rank"] = reading.effective_rank;
      if (depth > kTrainedDepth) continue;
      metrics["recovery_trained"] = reading.recovery;
      metrics["effective_rank_trained"] = reading.effective_rank;
      Random random(problem.topology_seed, 1, depth);
      metrics["loss"] +=
          composer.Loss(composer.group.DrawWords(kWordsForLoss, depth, random))
              .item<double>() /
          (kWordsForLoss * kTrainedDepth);
    }
    metrics["parameters"] = composer.tensors.numbers();
    if (metrics["loss"] >= kConverged) {
      result.mutable_outcome()->add_notes("not_converged");
    }
    result.mutable_outcome()->set_score(metrics["recovery"]);
    return result;
  }
};

const task::RegisterTask<GroupComposition> kGroupComposition(
    "group-composition");

}  // namespace

}  // namespace temper::experiments::group_composition
