// Qwen3 with a mixture of experts in place of most MLPs, or of all.
#include <algorithm>

#include "ATen/ops/cat.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "worker/runner/model/arch/layer_tensors.h"
#include "worker/runner/model/arch/llama.h"

namespace temper::model {
namespace {

using at::Tensor;

// A layer's tensors must fit in a campaign's list.
constexpr int64_t kMostExperts = 320;

struct MoeSettings {
  int64_t chosen;  // Experts per token.
  bool normalizes;
};

absl::Status ConfigureMoe(const Json& given, DecoderConfig& config) {
  Json json =
      WithDefaults(given, R"({"num_key_value_heads": 4, "num_experts": 128,
      "num_experts_per_tok": 8, "moe_intermediate_size": 768,
      "decoder_sparse_step": 1})");
  if (json.contains("num_local_experts")) {
    json["num_experts"] = json["num_local_experts"];
  }
  // That key would add a load-balancing loss.
  RETURN_IF_ERROR(RefuseIfSet(json, {"output_router_logits"}));
  const bool bias = ConfigValue(json, "attention_bias", false);
  RETURN_IF_ERROR(ConfigureLlamaVariant(json,
                                        {.max_position_embeddings = 32768,
                                         .qkv_bias = bias,
                                         .output_bias = bias,
                                         .query_key_norms = true},
                                        config));
  ASSIGN_OR_RETURN(const int64_t experts,
                   ConfigSize(json, "num_experts", kMostExperts));
  ASSIGN_OR_RETURN(const int64_t chosen,
                   ConfigSize(json, "num_experts_per_tok", experts));
  ASSIGN_OR_RETURN(const int64_t size,
                   ConfigSize(json, "moe_intermediate_size"));
  ASSIGN_OR_RETURN(const int64_t step, ConfigSize(json, "decoder_sparse_step"));
  config.settings =
      MoeSettings{chosen, ConfigValue(json, "norm_topk_prob", false)};
  v1::DecoderShape& s = config.shape;
  const auto dense = ConfigValue(json, "mlp_only_layers", std::vector<int>());
  std::vector<int> sparse(s.layers());
  for (int i = 0; i < s.layers(); ++i) {
    sparse[i] = int{(i + 1) % step == 0 && std::ranges::count(dense, i) == 0};
  }
  const LayerTensors tensors(s);
  tensors.Norm("input_layernorm", s.width());
  tensors.Attention();
  tensors.Norm("post_attention_layernorm", s.width());
  tensors.Where(sparse, 0).Mlp("mlp", s.mlp_width());
  v1::TensorSpec router;
  router.set_is_router(true);
  const LayerTensors mixture = tensors.Where(sparse, 1);
  mixture.Add("mlp.gate.weight", {experts, s.width()},
              {"gate_proj", "up_proj", "down_proj"}, router);
  for (int expert = 0; expert < experts; ++expert) {
    mixture.Mlp(absl::StrCat("mlp.experts.", expert), size, /*of_expert=*/true);
  }
  s.set_mlp_width(std::max(chosen * size,
                           std::ranges::min(sparse) == 0 ? s.mlp_width() : 0));
  s.set_extra_activations(2 * chosen * s.width() + experts);
  return absl::OkStatus();
}

// Sorts the tokens' choices by expert, so that each expert runs once.
Tensor MixExperts(const Layer& layer, const Tensor& x, const Tensor& router) {
  const auto& [chosen, normalizes] =
      std::any_cast<const MoeSettings&>(layer.config().settings);
  auto [shares, experts] =
      layer.ops().Linear(x, router).softmax(1, at::kFloat).topk(chosen, 1);
  if (normalizes) shares = shares.div(shares.sum(1, true));
  const Tensor order = experts.flatten().argsort(/*stable=*/true, 0);
  const Tensor counts = experts.flatten().cpu().bincount({}, router.size(0));
  const ops::Tensors inputs =
      x.index_select(0, order.floor_divide(chosen))
          .split_with_sizes({counts.const_data_ptr<int64_t>(),
                             static_cast<size_t>(counts.numel())});
  ops::Tensors outputs;
  for (size_t expert = 0; expert < inputs.size(); ++expert) {
    if (inputs[expert].size(0) == 0) continue;
    outputs.push_back(
        LlamaMlp(layer, absl::StrCat("mlp.experts.", expert), inputs[expert]));
  }
  return at::cat(outputs)
      .index_select(0, order.argsort())
      .unflatten(0, {-1, chosen})
      .mul(shares.to(x.scalar_type()).unsqueeze(2))
      .sum(1);
}

Tensor MoeBlock(const Layer& layer, Tensor x) {
  x = layer.OutputsOf(x).add(
      LlamaAttention(layer, layer.RmsNorm("input_layernorm", x)));
  const Tensor normed = layer.RmsNorm("post_attention_layernorm", x);
  const Tensor router = layer.Find("mlp.gate.weight");
  return x.add(router.defined() ? MixExperts(layer, normed, router)
                                : LlamaMlp(layer, "mlp", normed));
}

const RegisterFamily kMoe({"qwen3_moe", ConfigureMoe, MoeBlock,
                           LlamaFinalNorm});

}  // namespace
}  // namespace temper::model
