#include "worker/model/decoder.h"

#include <algorithm>
#include <numeric>

#include "ATen/ops/cat.h"
#include "ATen/ops/embedding.h"
#include "absl/strings/str_cat.h"
#include "common/fit/weight_list.h"
#include "worker/model/config.h"
#include "worker/model/lora.h"
#include "worker/model/recompute.h"
#include "worker/ops/ops.h"
#include "worker/ops/tensors.h"

namespace temper {
namespace {

using at::Tensor;

std::vector<int64_t> Pick(const std::vector<int64_t>& from,
                          const std::vector<int64_t>& indices) {
  std::vector<int64_t> picked(indices.size());
  std::ranges::transform(indices, picked.begin(),
                         [&](int64_t i) { return from[i]; });
  return picked;
}

// What the layers of a pass need to know of some of its tree's nodes.
struct NodeSet {
  NodeSet(const Weights& weights, const AttentionLayout& layout,
          const std::vector<int64_t>& node_positions) {
    const DecoderConfig& config = weights.config();
    const Ops& ops = weights.placement().ops();
    const at::TensorOptions like = weights.head().options();
    positions = ToTensor(node_positions, like.device());
    const Tensor angles =
        positions.to(at::kFloat)
            .outer(ToTensor(config.rope_frequencies, like.device()));
    const auto scaled = [&](const Tensor& wave) {
      return wave.mul(config.rope_gain).to(weights.head().scalar_type());
    };
    rope = ops.PlanRope(scaled(angles.cos()), scaled(angles.sin()));
    attention = ops.PlanAttention(layout, like);
  }

  Tensor positions;  // [nodes]
  Rope rope;
  TreeAttention attention;  // With these nodes as the queries.
};

// One pass over one tree of n nodes.
class Pass {
 public:
  Pass(const Weights& weights, const PrefixTree& tree, PassOptions options)
      : weights_(weights),
        config_(weights.config()),
        ops_(weights.placement().ops()),
        dropout_(options.dropout),
        cache_(options.cache) {
    if (dropout_) dropout_->positions = std::ranges::max(tree.positions) + 1;
    if (cache_ != nullptr) {
      cache_->parents.insert(cache_->parents.end(), tree.parents.begin(),
                             tree.parents.end());
    }
    const std::vector<int64_t>& parents =
        cache_ ? cache_->parents : tree.parents;
    std::vector<int64_t> nodes(tree.size());
    std::iota(nodes.begin(), nodes.end(), parents.size() - tree.size());
    all_.emplace(weights, AttentionLayout{parents, nodes}, tree.positions);
    reads_ = ToTensor(tree.reads, weights.head().device());
    if (weights.mixer) parents_ = tree.parents;
    if (weights.placement().plain || weights.mixer) return;
    last_.emplace(weights, AttentionLayout{parents, Pick(nodes, tree.reads)},
                  Pick(tree.positions, tree.reads));
  }

  // [n, width] to [n, width], or from the last block to [reads, width]. No
  // later block looks at its other nodes, so they give only their keys and
  // values.
  Tensor Block(int layer, Tensor x) const {
    const std::string block = absl::StrCat("model.layers.", layer, ".");
    const bool last = layer + 1 == config_.shape.layers();
    const bool narrow = last && last_;
    const NodeSet& nodes = narrow ? *last_ : *all_;
    const Tensor normed = Norm(block + "input_layernorm", x);
    const auto attention = [&] {
      return Attention(layer, block + "self_attn.", normed,
                       narrow ? Read(normed) : normed, nodes);
    };
    x = (narrow ? Read(x) : x)
            .add(weights_.mixer
                     ? weights_.mixer(layer, normed, parents_, attention)
                     : attention());
    x = x.add(Mlp(block + "mlp.", Norm(block + "post_attention_layernorm", x),
                  nodes));
    return last && !narrow ? Read(x) : x;
  }

  Tensor Norm(const std::string& name, const Tensor& x) const {
    return ops_.RmsNorm(x, weights_.Find(name + ".weight")->value,
                        config_.norm_epsilon);
  }

 private:
  Tensor Read(const Tensor& x) const { return x.index_select(0, reads_); }

  Tensor Project(const std::string& name, const Tensor& x,
                 const NodeSet& nodes) const {
    const Weight& weight = *weights_.Find(name + ".weight");
    const Weight* bias = weights_.Find(name + ".bias");
    std::optional<LowRankUpdate> update;
    if (weight.adapter) {
      update = weight.adapter->Apply(x, nodes.positions, dropout_);
    }
    return ops_.Project(x, weight.value, bias ? bias->value : Tensor(), update);
  }

  // `query_rows` is the rows of `x` that are `queries`.
  Tensor Attention(int layer, const std::string& prefix, const Tensor& x,
                   const Tensor& query_rows, const NodeSet& queries) const {
    const auto heads = [&](const char* name, const Tensor& from,
                           const NodeSet& of) {  // [rows, heads, head size]
      return Project(prefix + name, from, of)
          .view({from.size(0), -1, config_.shape.head_width()});
    };
    Tensor query = heads("q_proj", query_rows, queries);
    Tensor key = heads("k_proj", x, *all_);
    Tensor value = heads("v_proj", x, *all_);
    if (config_.shape.query_key_norms()) {
      query = Norm(prefix + "q_norm", query);
      key = Norm(prefix + "k_norm", key);
    }
    key = all_->rope(key);
    if (cache_ != nullptr) {
      auto& [keys, values] = cache_->layers[layer];
      key = keys = keys.defined() ? at::cat({keys, key}) : key;
      value = values = values.defined() ? at::cat({values, value}) : value;
    }
    return Project(prefix + "o_proj",
                   queries.attention(queries.rope(query), key, value), queries);
  }

  Tensor Mlp(const std::string& prefix, const Tensor& x,
             const NodeSet& nodes) const {
    const Tensor gate = Project(prefix + "gate_proj", x, nodes);
    const Tensor up = Project(prefix + "up_proj", x, nodes);
    return Project(prefix + "down_proj", ops_.SwiGlu(gate, up), nodes);
  }

  const Weights& weights_;
  const DecoderConfig& config_;
  const Ops& ops_;
  std::optional<DropoutKey> dropout_;
  KeyValueCache* cache_;
  std::vector<int64_t> parents_;  // For a mixer.
  Tensor reads_;
  std::optional<NodeSet> all_;
  std::optional<NodeSet> last_;  // The reads alone. None on the plain path.
};

}  // namespace

Tensor Features(const Weights& weights, const PrefixTree& tree,
                PassOptions options) {
  const auto pass = std::make_shared<const Pass>(weights, tree, options);
  // One row can be far over the budget that the run's memory was planned for.
  const bool recompute =
      at::GradMode::is_enabled() && (weights.placement().recompute ||
                                     tree.size() > 2 * weights.tree_budget());
  const Tensor& embedding = weights.Find(kEmbeddingName)->value;
  Tensor x =
      at::embedding(embedding, ToTensor(tree.tokens, embedding.device()));
  for (int layer = 0; layer < weights.config().shape.layers(); ++layer) {
    const auto block = [pass, layer](const Tensor& in) {
      return pass->Block(layer, in);
    };
    // No gradient goes below the lowest block that trains.
    x = recompute && (x.requires_grad() || weights.Trains(layer))
            ? Recomputed(block, x)
            : block(x);
  }
  return pass->Norm("model.norm", x);
}

Tensor Logits(const Weights& weights, const PrefixTree& tree,
              PassOptions options) {
  const Tensor x = Features(weights, tree, options);
  const Tensor& rows = weights.head();
  const Ops& ops = weights.placement().ops();
  if (!options.exact_head || rows.scalar_type() == at::kFloat) {
    return ops.Linear(x, rows).to(at::kFloat);
  }
  std::vector<Tensor> pieces = rows.split(1 << 14);
  for (Tensor& piece : pieces) {
    piece = ops.Linear(x.to(at::kFloat), piece.to(at::kFloat));
  }
  return at::cat(pieces, 1);
}

Tensor TargetLogProbs(const Tensor& logits, const PrefixTree& tree) {
  std::vector<int64_t> cells(tree.targets.size());
  std::ranges::transform(tree.targets, cells.begin(), [&](const auto& target) {
    return CellOf(target.read, target.token, logits.size(1));
  });
  return logits.log_softmax(1).view(-1).index_select(
      0, ToTensor(cells, logits.device()));
}

int64_t CellOf(int64_t row, int64_t token, int64_t vocabulary) {
  // Past the end of a row is another row's cell, and a wrong number.
  TORCH_CHECK(token < vocabulary, "the tokenizer has token ", token,
              ", which the model lacks");
  return row * vocabulary + token;
}

}  // namespace temper
