#include "worker/runner/model/forward_pass.h"

#include <algorithm>
#include <numeric>

#include "worker/runner/model/arch/family.h"
#include "worker/runner/model/layer.h"
#include "worker/runner/ops/tensors.h"

namespace temper::model {
namespace {

using at::Tensor;

std::vector<int64_t> Pick(const std::vector<int64_t>& from,
                          const std::vector<int64_t>& indices) {
  std::vector<int64_t> picked(indices.size());
  std::ranges::transform(indices, picked.begin(),
                         [&](int64_t i) { return from[i]; });
  return picked;
}

}  // namespace

ForwardPass::NodeSet::NodeSet(const Weights& weights,
                              const ops::AttentionLayout& layout,
                              const std::vector<int64_t>& node_positions) {
  const DecoderConfig& config = weights.config();
  const ops::Ops& ops = weights.placement().ops();
  const at::TensorOptions like = weights.head().options();
  positions = ops::ToTensor(node_positions, like.device());
  const Tensor angles =
      positions.to(at::kFloat)
          .outer(ops::ToTensor(config.rope_frequencies, like.device()));
  const auto scaled = [&](const Tensor& wave) {
    return wave.mul(config.rope_gain).to(weights.head().scalar_type());
  };
  rope = ops.PlanRope(scaled(angles.cos()), scaled(angles.sin()));
  attention = ops.PlanAttention(layout, like);
}

ForwardPass::ForwardPass(const Weights& weights, const PrefixTree& tree,
                         PassOptions options)
    : weights_(weights),
      tensors_(spec::TensorsOf(weights.config().shape)),
      dropout_(options.dropout),
      cache_(options.cache) {
  if (dropout_) dropout_->positions = std::ranges::max(tree.positions) + 1;
  if (cache_ != nullptr) {
    cache_->parents.insert(cache_->parents.end(), tree.parents.begin(),
                           tree.parents.end());
  }
  const std::vector<int64_t>& parents = cache_ ? cache_->parents : tree.parents;
  std::vector<int64_t> nodes(tree.size());
  std::iota(nodes.begin(), nodes.end(), parents.size() - tree.size());
  all_.emplace(weights, ops::AttentionLayout{parents, nodes}, tree.positions);
  read_indices_ = ops::ToTensor(tree.reads, weights.head().device());
  if (weights.mixer) parents_ = tree.parents;
  if (weights.placement().plain || weights.mixer) return;
  reads_.emplace(weights,
                 ops::AttentionLayout{parents, Pick(nodes, tree.reads)},
                 Pick(tree.positions, tree.reads));
}

Tensor ForwardPass::Block(int layer, const Tensor& x) const {
  const Tensor y = weights_.config().family->block(Layer(*this, layer), x);
  return IsLast(layer) && !reads_ ? y.index_select(0, read_indices_) : y;
}

}  // namespace temper::model
