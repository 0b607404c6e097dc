#include "worker/runner/experiments/linearize/distillation.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "ATen/ops/stack.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/spec/replacement.h"
#include "common/spec/weight_list.h"
#include "worker/runner/experiments/linearize/diagnosis.h"
#include "worker/runner/experiments/linearize/gated_layers.h"
#include "worker/runner/model/decoder.h"
#include "worker/runner/model/io/adapter_file.h"
#include "worker/runner/model/lora.h"
#include "worker/runner/model/named_tensors.h"
#include "worker/runner/model/prefix_tree.h"
#include "worker/runner/model/weights.h"
#include "worker/runner/ops/tensors.h"
#include "worker/runner/task/task.h"
#include "worker/runner/task/text_training.h"
#include "worker/runner/text/rows.h"
#include "worker/runner/train/loss/head_loss.h"
#include "worker/runner/train/objective.h"

namespace temper::experiments::linearize {
namespace {

class Distillation final : public train::Objective {
 public:
  Distillation(const task::TaskContext& context, model::Weights teacher,
               const std::vector<int>& layers,
               std::vector<train::RowPool> pools, uint64_t seed)
      : recipe_(context.recipe),
        matching_(context.RecipeOption("matching").number()),
        seed_(seed),
        pools_(std::move(pools)),
        teacher_(std::move(teacher)),
        tensors_(context.placement, seed),
        hybrid_(teacher_) {
    model::Adapters adapters;
    for (const model::Weight& weight : teacher_.all()) {
      const spec::WeightInfo& info = weight.info;
      if (std::ranges::count(layers, info.layer) > 0 &&
          !HasGatedLayer(tensors_, info.layer)) {
        const size_t before = tensors_.parameters().size();
        AddGatedLayer(teacher_, info.layer, tensors_);
        parameters_.insert(parameters_.end(),
                           tensors_.parameters().begin() + before,
                           tensors_.parameters().end());
      }
      if (!spec::IsAdapted(context.campaign.task(), recipe_, layers, info)) {
        continue;
      }
      const model::Adapter& adapter = adapters[info.name] =
          model::Adapter::For(weight.value, recipe_, seed, parameters_.size());
      parameters_.push_back(
          {info.name,
           {adapter.a.requires_grad_(), adapter.b.requires_grad_()},
           true});
    }
    hybrid_ = Hybrid(teacher_, tensors_, std::move(adapters));
  }

  std::vector<model::Parameter> Parameters() override { return parameters_; }

  std::vector<train::MicroBatch> Batch(int step, int ranks) override {
    std::vector<text::Sequence> rows =
        train::DrawBatch(pools_, recipe_.batch_size(), seed_, step);
    tokens_ = 0;
    for (text::Sequence& row : rows) {
      row = {row.tokens};
      tokens_ += row.targets();
    }
    std::vector<train::MicroBatch> parts;
    for (const model::PrefixTree& tree :
         model::PackTrees(rows, teacher_.tree_budget(), ranks)) {
      parts.emplace_back([this, tree, step] {
        const at::Tensor features = model::HiddenStates(
            hybrid_, tree, {model::DropoutKey{seed_, step}});
        return train::KlDivergence(hybrid_, features, teacher_,
                                   model::HiddenStates(teacher_, tree),
                                   /*forward=*/true, tree)
            .div(tokens_);
      });
      // A separate micro-batch: with activation checkpointing, a tensor would
      // otherwise get two gradients in one pass.
      if (matching_ > 0) {
        parts.emplace_back(
            [this, tree] { return Mismatch(tree).mul(matching_ / tokens_); });
      }
    }
    return parts;
  }

  const ops::Placement& placement() const override {
    return teacher_.placement();
  }
  int64_t BatchTokens() const override { return tokens_; }

  absl::Status Save(const Path& folder) const override {
    const model::Adapters& adapters = hybrid_.tuning().adapters;
    if (!adapters.empty()) {
      RETURN_IF_ERROR(model::WriteAdapters(folder, hybrid_.config(), adapters));
    }
    return tensors_.Save(folder);
  }

 private:
  // Each new layer's relative squared error against the teacher's attention
  // output, given the teacher's input. Averaged over layers and summed over
  // tokens.
  at::Tensor Mismatch(const model::PrefixTree& tree) const {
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
    return by_node.index_select(0, ops::ToTensor(nodes, by_node.device()))
        .sum();
  }

  v1::Recipe recipe_;
  double matching_;
  uint64_t seed_;
  std::vector<train::RowPool> pools_;
  model::Weights teacher_;
  model::NamedTensors tensors_;
  model::Weights hybrid_;
  std::vector<model::Parameter> parameters_;
  int64_t tokens_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<train::Objective>> MakeDistillation(
    const task::TaskContext& context, uint64_t seed) {
  ASSIGN_OR_RETURN(model::Weights teacher,
                   context.models->Get(context.placement));
  const v1::DecoderShape& shape = teacher.config().shape;
  const std::vector<int> layers =
      spec::ReplacedLayers(context.campaign.task(), context.recipe, shape);

  // Submission cannot check this if the campaign lacks the model's shape.
  if (std::ssize(layers) > shape.layers()) {
    return BadInput("options.replaced is ", layers.size(),
                    ", and the model has ", shape.layers(), " layers");
  }
  ASSIGN_OR_RETURN(train::LanguageData data,
                   task::LoadLanguageData(context, seed));
  return std::make_unique<Distillation>(context, std::move(teacher), layers,
                                        std::move(data.pools), seed);
}

}  // namespace temper::experiments::linearize
