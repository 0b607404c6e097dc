#include "worker/tasks/linearize/distillation.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "ATen/core/grad_mode.h"
#include "ATen/ops/stack.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/files.h"
#include "common/fit/replacement.h"
#include "common/fit/weight_list.h"
#include "common/status.h"
#include "worker/model/decoder.h"
#include "worker/model/lora.h"
#include "worker/model/named_tensors.h"
#include "worker/model/prefix_tree.h"
#include "worker/model/weights.h"
#include "worker/ops/tensors.h"
#include "worker/tasks/linearize/diagnosis.h"
#include "worker/tasks/linearize/gated_layers.h"
#include "worker/tasks/task.h"
#include "worker/tasks/text_training.h"
#include "worker/text/rows.h"
#include "worker/train/head_loss.h"
#include "worker/train/language_objective.h"
#include "worker/train/objective.h"

namespace temper {
namespace {

class Distillation final : public Objective {
 public:
  Distillation(const TaskContext& context, Weights teacher,
               const std::vector<int>& layers, std::vector<RowPool> pools,
               uint64_t seed)
      : recipe_(context.recipe),
        matching_(context.Lever("matching").number()),
        seed_(seed),
        pools_(std::move(pools)),
        teacher_(std::move(teacher)),
        tensors_(context.placement, seed),
        hybrid_(Hybrid(teacher_, tensors_)) {
    for (Weight& weight : hybrid_.all()) {
      const WeightInfo& info = weight.info;
      if (std::ranges::count(layers, info.layer) > 0 &&
          !HasGatedLayer(tensors_, info.layer)) {
        const size_t before = tensors_.parameters().size();
        AddGatedLayer(teacher_, info.layer, tensors_);
        parameters_.insert(parameters_.end(),
                           tensors_.parameters().begin() + before,
                           tensors_.parameters().end());
      }
      if (!IsAdapted(recipe_, layers, info)) continue;
      weight.adapter =
          Adapter::For(weight.value, recipe_, seed, parameters_.size());
      parameters_.push_back({info.name,
                             {weight.adapter->a.requires_grad_(),
                              weight.adapter->b.requires_grad_()},
                             true});
    }
  }

  std::vector<Parameter> Parameters() override { return parameters_; }

  std::vector<MicroBatch> Batch(int step, int ranks) override {
    std::vector<Sequence> rows =
        DrawBatch(pools_, recipe_.batch_size(), seed_, step);
    tokens_ = 0;
    for (Sequence& row : rows) {
      row = {row.tokens};
      tokens_ += row.targets();
    }
    std::vector<MicroBatch> parts;
    for (const PrefixTree& tree :
         PackTrees(rows, teacher_.tree_budget(), ranks)) {
      parts.emplace_back([this, tree, step] {
        const at::Tensor features =
            Features(hybrid_, tree, {DropoutKey{seed_, step}});
        return Divergence(hybrid_, features, teacher_, Features(teacher_, tree),
                          /*forward=*/true, tree)
            .div(tokens_);
      });
      // A part of its own: with recomputation, a tensor would otherwise get two
      // gradients in one pass.
      if (matching_ > 0) {
        parts.emplace_back(
            [this, tree] { return Mismatch(tree).mul(matching_ / tokens_); });
      }
    }
    return parts;
  }

  const Placement& placement() const override { return teacher_.placement(); }
  int64_t BatchTokens() const override { return tokens_; }

  absl::Status Save(const Path& folder) const override {
    const at::NoGradGuard no_grad;
    NamedTensors changed = tensors_;
    for (const Weight& weight : hybrid_.all()) {
      if (!weight.adapter) continue;
      changed.Add(weight.info.name + ".lora_A", weight.adapter->a);
      changed.Add(weight.info.name + ".lora_B",
                  weight.adapter->b.mul(weight.adapter->scale));
    }
    return changed.Save(folder);
  }

 private:
  // Each new layer's squared distance from the attention's output, given the
  // teacher's input, over that output's square. The mean over layers, summed
  // over tokens.
  at::Tensor Mismatch(const PrefixTree& tree) const {
    std::vector<int64_t> nodes(tree.targets.size());
    std::ranges::transform(
        tree.targets, nodes.begin(),
        [&](const auto& target) { return tree.reads[target.read]; });
    std::vector<at::Tensor> by_layer;
    for (const auto& [layer, theirs] : Observe(teacher_, tensors_, tree)) {
      const at::Tensor gap =
          GatedLayer(tensors_, layer, theirs.in, tree.parents).sub(theirs.out);
      by_layer.push_back(
          gap.square().sum(1).div(theirs.out.square().sum(1).add(1e-6)));
    }
    const at::Tensor by_node = at::stack(by_layer).mean(0);
    return by_node.index_select(0, ToTensor(nodes, by_node.device())).sum();
  }

  v1::Recipe recipe_;
  double matching_;
  uint64_t seed_;
  std::vector<RowPool> pools_;
  Weights teacher_;
  NamedTensors tensors_;
  Weights hybrid_;
  std::vector<Parameter> parameters_;
  int64_t tokens_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Objective>> MakeDistillation(
    const TaskContext& context, uint64_t seed) {
  ASSIGN_OR_RETURN(
      Weights teacher,
      Weights::Load(context.base_model, context.placement, context.progress));
  const v1::DecoderShape& shape = teacher.config().shape;
  const std::vector<int> layers =
      ReplacedLayers(context.campaign.task(), context.recipe, shape);
  // A campaign that does not give the model's shape lets such a recipe in.
  if (std::ssize(layers) > shape.layers()) {
    return BadInput("options.replaced is ", layers.size(),
                    ", and the model has ", shape.layers(), " layers");
  }
  ASSIGN_OR_RETURN(LanguageData data, LoadLanguageData(context, teacher, seed));
  return std::make_unique<Distillation>(context, std::move(teacher), layers,
                                        std::move(data.pools), seed);
}

}  // namespace temper
