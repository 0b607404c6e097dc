// Gemma 3's text model: zero-centred norms before and after each part, a gated
// GELU, and mostly sliding layers, which have a RoPE of their own.
#include <cmath>

#include "ATen/ops/gelu.h"
#include "common/base/status.h"
#include "worker/runner/model/arch/layer_tensors.h"
#include "worker/runner/model/arch/llama.h"
#include "worker/runner/model/rope.h"

namespace temper::model {
namespace {

using at::Tensor;

struct GemmaSettings {
  double query_scale;  // On top of attention's own 1 / sqrt(head size).
};

absl::Status ConfigureGemma(const Json& given, DecoderConfig& config) {
  Json json = WithDefaults(given, R"({"vocab_size": 262208, "hidden_size": 2304,
      "intermediate_size": 9216, "num_hidden_layers": 26, "head_dim": 256,
      "num_attention_heads": 8, "num_key_value_heads": 4, "rope_theta": 1e6,
      "hidden_activation": "gelu_pytorch_tanh", "tie_word_embeddings": true,
      "query_pre_attn_scalar": 256, "sliding_window": 4096})");
  RETURN_IF_ERROR(
      RefuseIfSet(json, {"final_logit_softcapping", "attn_logit_softcapping",
                         "use_bidirectional_attention"}));
  if (json["hidden_activation"] != "gelu_pytorch_tanh") {
    return Unsupported(json, "hidden_activation",
                       "; expected gelu_pytorch_tanh");
  }
  const Json ropes = Member(json, "rope_parameters");
  json["rope_parameters"] = Member(ropes, "full_attention");
  const bool bias = ConfigValue(json, "attention_bias", false);
  RETURN_IF_ERROR(ConfigureLlamaVariant(json,
                                        {.max_position_embeddings = 131072,
                                         .qkv_bias = bias,
                                         .output_bias = bias,
                                         .query_key_norms = true,
                                         .own_activation = true,
                                         .own_layer_types = true},
                                        config));
  RETURN_IF_ERROR(
      ReadRope({{"rope_parameters", Member(ropes, "sliding_attention")},
                {"rope_theta", Member(json, "rope_local_base_freq")}},
               config));
  ASSIGN_OR_RETURN(config.kinds[1].window, ConfigSize(json, "sliding_window"));
  ASSIGN_OR_RETURN(
      config.layer_kinds,
      ReadLayerTypes(json, "sliding_attention",
                     ConfigValue(json, "sliding_window_pattern", 6)));
  ASSIGN_OR_RETURN(const double scalar,
                   ConfigSize(json, "query_pre_attn_scalar"));
  v1::DecoderShape& s = config.shape;
  config.settings = GemmaSettings{std::sqrt(s.head_width() / scalar)};
  config.embedding_scale = std::sqrt(s.width());
  if (config.multimodal) config.peft_prefix = "model.language_model.";
  const LayerTensors tensors(s);
  tensors.Norm("input_layernorm", s.width());
  tensors.Attention();
  tensors.Norm("post_attention_layernorm", s.width());
  tensors.Norm("pre_feedforward_layernorm", s.width());
  tensors.Mlp("mlp", s.mlp_width());
  tensors.Norm("post_feedforward_layernorm", s.width());
  s.set_extra_activations(4 * s.width() + s.mlp_width() +
                          (s.heads() + s.key_value_heads()) * s.head_width());
  return absl::OkStatus();
}

Tensor GemmaAttention(const Layer& layer, const Tensor& x) {
  const double scale =
      std::any_cast<GemmaSettings>(layer.config().settings).query_scale;
  const Tensor query =
      layer.ByHead(layer.Linear("self_attn.q_proj", layer.OutputsOf(x)));
  const Tensor key =
      layer.ByHead(layer.Linear("self_attn.k_proj", x, Rows::kAllNodes));
  const Tensor value =
      layer.ByHead(layer.Linear("self_attn.v_proj", x, Rows::kAllNodes));
  return layer.Linear(
      "self_attn.o_proj",
      layer.Attention(
          layer.ZeroCentredRmsNorm("self_attn.q_norm", query).mul(scale),
          layer.ZeroCentredRmsNorm("self_attn.k_norm", key), value));
}

Tensor GemmaBlock(const Layer& layer, Tensor x) {
  const Tensor attended =
      GemmaAttention(layer, layer.ZeroCentredRmsNorm("input_layernorm", x));
  x = layer.OutputsOf(x).add(
      layer.ZeroCentredRmsNorm("post_attention_layernorm", attended));
  const Tensor normed =
      layer.ZeroCentredRmsNorm("pre_feedforward_layernorm", x);
  const Tensor gate = at::gelu(layer.Linear("mlp.gate_proj", normed), "tanh");
  const Tensor y = layer.Linear("mlp.down_proj",
                                gate.mul(layer.Linear("mlp.up_proj", normed)));
  return x.add(layer.ZeroCentredRmsNorm("post_feedforward_layernorm", y));
}

const RegisterFamily kGemma({"gemma3_text", ConfigureGemma, GemmaBlock,
                             ZeroCentredFinalNorm, "gemma3",
                             "Gemma3ForCausalLM"});

}  // namespace
}  // namespace temper::model
