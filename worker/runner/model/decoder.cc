#include "worker/runner/model/decoder.h"

#include <algorithm>

#include "ATen/ops/embedding.h"
#include "worker/runner/model/family.h"
#include "worker/runner/model/forward_pass.h"
#include "worker/runner/model/layer.h"
#include "worker/runner/model/recompute.h"
#include "worker/runner/ops/ops.h"
#include "worker/runner/ops/tensors.h"

namespace temper::model {
using at::Tensor;

Tensor HiddenStates(const Weights& weights, const PrefixTree& tree,
                    PassOptions options) {
  const auto pass = std::make_shared<const ForwardPass>(weights, tree, options);
  // A single long row can far exceed the token budget that memory was planned
  // for, so it also turns on activation checkpointing.
  const bool recompute =
      at::GradMode::is_enabled() && (weights.placement().recompute ||
                                     tree.size() > weights.most_tokens_kept());
  const Family& family = *weights.config().family;
  const Tensor& embedding = weights.embedding();
  Tensor x =
      at::embedding(embedding, ops::ToTensor(tree.tokens, embedding.device()));
  if (const double scale = weights.config().embedding_scale; scale != 1) {
    // Rounded to the model's type first, as it was in pretraining.
    x = x.mul(x.new_full({}, scale));
  }
  for (int layer = 0; layer < weights.config().shape.layers(); ++layer) {
    const auto block = [pass, layer, &family](const Tensor& in) {
      return pass->Narrowed(layer, family.block(Layer(*pass, layer), in));
    };
    // Blocks below the lowest trainable one need no backward pass.
    x = recompute && (x.requires_grad() || weights.Trains(layer))
            ? Recomputed(block, x)
            : block(x);
  }
  return family.final_norm(Layer(*pass, -1), x);
}

Tensor Logits(const Weights& weights, const PrefixTree& tree,
              PassOptions options) {
  const Tensor x = HiddenStates(weights, tree, options);
  const ops::Ops& ops = weights.placement().ops();
  return x.requires_grad()
             ? ops.Linear(x, weights.head()).to(at::kFloat)
             : ops.WideLinear(x, weights.head(), options.exact_head);
}

Tensor TargetLogProbs(const Tensor& logits, const PrefixTree& tree) {
  std::vector<int64_t> cells(tree.targets.size());
  std::ranges::transform(tree.targets, cells.begin(), [&](const auto& target) {
    return CellOf(target.read, target.token, logits.size(1));
  });
  return logits.log_softmax(1).view(-1).index_select(
      0, ops::ToTensor(cells, logits.device()));
}

int64_t CellOf(int64_t row, int64_t token, int64_t vocabulary) {
  // An out-of-range token would silently read the next row's logits.
  TORCH_CHECK(token < vocabulary, "the tokenizer has token ", token,
              ", which the model lacks");
  return row * vocabulary + token;
}

}  // namespace temper::model
