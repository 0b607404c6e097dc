#include "worker/model/decoder.h"

#include <algorithm>
#include <limits>

#include "ATen/core/grad_mode.h"
#include "ATen/ops/cat.h"
#include "ATen/ops/embedding.h"
#include "ATen/ops/from_blob.h"
#include "ATen/ops/scaled_dot_product_attention.h"
#include "ATen/ops/silu.h"
#include "absl/strings/str_cat.h"
#include "worker/model/linear.h"
#include "worker/model/recompute.h"
#include "worker/model/tensor_file.h"

namespace temper {
namespace {

using at::Tensor;

// One pass over one tree of n nodes.
class Pass {
 public:
  Pass(const Weights& weights, const PrefixTree& tree, PassOptions options)
      : weights_(weights),
        config_(weights.config()),
        dropout_(options.dropout),
        cache_(options.cache) {
    const at::TensorOptions like =
        weights.Find(kEmbeddingName)->value.options();
    positions_ = ToTensor(tree.positions).to(like.device());
    if (dropout_) dropout_->positions = std::ranges::max(tree.positions) + 1;

    const Tensor angles =
        positions_.to(at::kFloat)
            .outer(ToTensor(config_.rope_frequencies).to(like.device()));
    const Tensor cos =
        angles.cos().mul(config_.rope_gain).to(like).unsqueeze(1);
    const Tensor sin =
        angles.sin().mul(config_.rope_gain).to(like).unsqueeze(1);
    cos_ = at::cat({cos, cos}, -1);
    sin_ = at::cat({sin.neg(), sin}, -1);

    if (cache_ != nullptr) {
      cache_->parents.insert(cache_->parents.end(), tree.parents.begin(),
                             tree.parents.end());
    }
    const std::vector<int64_t>& parents =
        cache_ ? cache_->parents : tree.parents;
    std::vector<uint8_t> visible = AncestorMask(parents, tree.size());
    const Tensor hidden =
        at::from_blob(visible.data(), {tree.size(), std::ssize(parents)},
                      at::kBool)
            .logical_not()
            .to(like.device());
    mask_ = cos_.new_zeros(hidden.sizes())
                .masked_fill_(hidden, -std::numeric_limits<float>::infinity());
  }

  // [n, width] to [n, width]
  Tensor Block(int layer, Tensor x) const {
    const std::string block = absl::StrCat("model.layers.", layer, ".");
    x = x.add(Attention(layer, block + "self_attn.",
                        Norm(block + "input_layernorm", x)));
    return x.add(
        Mlp(block + "mlp.", Norm(block + "post_attention_layernorm", x)));
  }

  Tensor Norm(const std::string& name, const Tensor& x) const {
    const Tensor wide = x.to(at::kFloat);
    const Tensor scale =
        wide.mul(wide).mean(-1, true).add(config_.norm_epsilon).rsqrt();
    return wide.mul(scale)
        .to(x.scalar_type())
        .mul(weights_.Find(name + ".weight")->value);
  }

 private:
  Tensor Project(const std::string& name, const Tensor& x) const {
    const Weight& weight = *weights_.Find(name + ".weight");
    const Weight* bias = weights_.Find(name + ".bias");
    Tensor y = Linear(x, weight.value);
    if (bias != nullptr) y = y.add(bias->value);
    if (!weight.adapter) return y;
    return y.add(weight.adapter->Apply(x, positions_, dropout_));
  }

  // [n, heads, head width], turning channel i with channel i + half.
  Tensor Rotate(const Tensor& x) const {
    return x.mul(cos_).addcmul(x.roll(config_.shape.head_width() / 2, -1),
                               sin_);
  }

  Tensor Attention(int layer, const std::string& prefix,
                   const Tensor& x) const {
    const auto heads = [&](const char* name) {  // [n, heads, head width]
      return Project(prefix + name, x)
          .view({x.size(0), -1, config_.shape.head_width()});
    };
    Tensor query = heads("q_proj");
    Tensor key = heads("k_proj");
    Tensor value = heads("v_proj");
    if (config_.shape.query_key_norms()) {
      query = Norm(prefix + "q_norm", query);
      key = Norm(prefix + "k_norm", key);
    }
    key = Rotate(key);
    if (cache_ != nullptr) {
      auto& [keys, values] = cache_->layers[layer];
      key = keys = keys.defined() ? at::cat({keys, key}) : key;
      value = values = values.defined() ? at::cat({values, value}) : value;
    }
    const auto batch = [&](const Tensor& t) {  // [1, all heads, n, head width]
      const int64_t copies = config_.shape.heads() / t.size(1);
      return (copies > 1 ? t.repeat_interleave(copies, 1) : t)
          .transpose(0, 1)
          .unsqueeze(0);
    };
    const Tensor mixed = at::scaled_dot_product_attention(
        batch(Rotate(query)), batch(key), batch(value), mask_);
    return Project(prefix + "o_proj",
                   mixed.squeeze(0).transpose(0, 1).reshape({x.size(0), -1}));
  }

  Tensor Mlp(const std::string& prefix, const Tensor& x) const {
    const Tensor gate = at::silu(Project(prefix + "gate_proj", x));
    return Project(prefix + "down_proj",
                   gate.mul(Project(prefix + "up_proj", x)));
  }

  const Weights& weights_;
  const DecoderConfig& config_;
  std::optional<DropoutKey> dropout_;
  KeyValueCache* cache_;
  Tensor positions_;  // [n]
  Tensor cos_;        // [n, 1, head width]
  Tensor sin_;        // The same, with its first half negated.
  Tensor mask_;  // [n, n and the cached nodes], added to the attention scores.
};

}  // namespace

Tensor Logits(const Weights& weights, const PrefixTree& tree,
              PassOptions options) {
  const auto pass = std::make_shared<const Pass>(weights, tree, options);
  const bool recompute =
      weights.placement().recompute && at::GradMode::is_enabled();
  const Tensor& embedding = weights.Find(kEmbeddingName)->value;
  const at::Device device = embedding.device();
  Tensor x = at::embedding(embedding, ToTensor(tree.tokens).to(device));
  for (int layer = 0; layer < weights.config().shape.layers(); ++layer) {
    const auto block = [pass, layer](const Tensor& in) {
      return pass->Block(layer, in);
    };
    x = recompute ? Recomputed(block, x) : block(x);
  }
  x = pass->Norm("model.norm",
                 x.index_select(0, ToTensor(tree.reads).to(device)));
  const Weight* head = weights.Find(kHeadName);
  const Tensor& rows = head ? head->value : embedding;
  if (!options.exact_head || rows.scalar_type() == at::kFloat) {
    return Linear(x, rows).to(at::kFloat);
  }
  std::vector<Tensor> pieces = rows.split(1 << 14);
  for (Tensor& piece : pieces) {
    piece = Linear(x.to(at::kFloat), piece.to(at::kFloat));
  }
  return at::cat(pieces, 1);
}

Tensor TargetLogProbs(const Tensor& logits, const PrefixTree& tree) {
  std::vector<int64_t> cells(tree.targets.size());
  std::ranges::transform(tree.targets, cells.begin(), [&](const auto& target) {
    // Past the end of a row is another row's cell, and a wrong number.
    TORCH_CHECK(target.token < logits.size(1), "the tokenizer has token ",
                target.token, ", which the model lacks");
    return target.read * logits.size(1) + target.token;
  });
  return logits.log_softmax(1).view(-1).index_select(
      0, ToTensor(cells).to(logits.device()));
}

}  // namespace temper
