#include "worker/runner/model/arch/llama.h"

#include <string>

#include "common/base/status.h"
#include "common/spec/llama_tensors.h"
#include "worker/runner/model/rope.h"

namespace temper::model {
namespace {

using at::Tensor;

absl::Status RefuseOtherFeatures(const Json& json,
                                 const LlamaVariant& variant) {
  if (!variant.own_activation &&
      ConfigValue<std::string>(json, "hidden_act", "silu") != "silu") {
    return Unsupported(json, "hidden_act", "; expected silu");
  }
  for (const Json* part : {&json, &Member(json, "rope_parameters"),
                           &Member(json, "rope_scaling")}) {
    if (!variant.partial_rope &&
        ConfigValue(*part, "partial_rotary_factor", 1.0) != 1) {
      return Unsupported(*part, "partial_rotary_factor");
    }
  }
  RETURN_IF_ERROR(RefuseIfSet(json, {"attention_dropout", "rope_interleaved"}));
  if (variant.own_layer_types) return absl::OkStatus();
  for (const Json& kind : Member(json, "layer_types")) {
    if (kind != "full_attention") return Unsupported(json, "layer_types");
  }
  return RefuseIfSet(json, {"use_sliding_window"});
}

absl::Status ConfigureLlama(const Json& json, DecoderConfig& config) {
  const bool attention_bias = ConfigValue(json, "attention_bias", false);
  return ConfigureLlamaVariant(
      json,
      {.qkv_bias = attention_bias,
       .output_bias = attention_bias,
       .mlp_bias = ConfigValue(json, "mlp_bias", false)},
      config);
}

const RegisterFamily kLlama({"llama", ConfigureLlama, LlamaBlock,
                             LlamaFinalNorm});

}  // namespace

absl::Status ConfigureLlamaVariant(const Json& json,
                                   const LlamaVariant& variant,
                                   DecoderConfig& config) {
  RETURN_IF_ERROR(RefuseOtherFeatures(json, variant));
  for (const char* key : {"vocab_size", "hidden_size", "intermediate_size",
                          "num_hidden_layers", "num_attention_heads"}) {
    RETURN_IF_ERROR(ConfigSize(json, key).status());
  }
  v1::DecoderShape& s = config.shape;
  s.set_vocabulary(json["vocab_size"]);
  s.set_width(json["hidden_size"]);
  s.set_mlp_width(json["intermediate_size"]);
  s.set_layers(json["num_hidden_layers"]);
  s.set_heads(json["num_attention_heads"]);
  s.set_key_value_heads(ConfigValue(json, "num_key_value_heads", s.heads()));
  s.set_head_width(ConfigValue(
      json, "head_dim",
      variant.head_dim > 0 ? variant.head_dim : s.width() / s.heads()));
  s.set_tied_head(ConfigValue(json, "tie_word_embeddings", false));
  s.set_qkv_bias(variant.qkv_bias);
  s.set_output_bias(variant.output_bias);
  s.set_mlp_bias(variant.mlp_bias);
  s.set_query_key_norms(variant.query_key_norms);
  if (s.key_value_heads() < 1 || s.heads() % s.key_value_heads() != 0) {
    return BadInput("num_key_value_heads must divide num_attention_heads");
  }
  if (s.head_width() < 2 || s.head_width() > 4096 || s.head_width() % 2 != 0) {
    return BadInput("head_dim must be even, from 2 to 4096");
  }
  *s.mutable_tensors() = spec::LlamaTensors(s);
  config.max_tokens = ConfigValue(json, "max_position_embeddings",
                                  variant.max_position_embeddings);
  config.norm_epsilon = ConfigValue(json, "rms_norm_eps", 1e-6);
  return ReadRope(json, config);
}

absl::Status AddSlidingWindow(const Json& json, DecoderConfig& config) {
  if (Member(json, "sliding_window").is_null()) return absl::OkStatus();
  AttentionKind sliding = config.kinds[0];
  ASSIGN_OR_RETURN(sliding.window, ConfigSize(json, "sliding_window", 1 << 30));
  config.kinds.push_back(sliding);
  ASSIGN_OR_RETURN(config.layer_kinds,
                   ReadLayerTypes(json, "sliding_attention", 0));
  return absl::OkStatus();
}

Tensor LlamaAttention(const Layer& layer, const Tensor& x) {
  const ops::Tensors projected = layer.QueryKeyValue("self_attn.", x);
  Tensor query = layer.ByHead(projected[0]);
  Tensor key = layer.ByHead(projected[1]);
  const Tensor value = layer.ByHead(projected[2]);
  if (layer.config().shape.query_key_norms()) {
    query = layer.RmsNorm("self_attn.q_norm", query);
    key = layer.RmsNorm("self_attn.k_norm", key);
  }
  return layer.Linear("self_attn.o_proj", layer.Attention(query, key, value));
}

Tensor LlamaMlp(const Layer& layer, const std::string& name, const Tensor& x) {
  const ops::Tensors both =
      layer.Linears({name + ".gate_proj", name + ".up_proj"}, x);
  return layer.Linear(name + ".down_proj",
                      layer.ops().SwiGlu(both[0], both[1]));
}

Tensor LlamaBlock(const Layer& layer, Tensor x) {
  const Tensor normed = layer.RmsNorm("input_layernorm", x);
  x = layer.OutputsOf(x).add(
      layer.MixTokens(normed, [&] { return LlamaAttention(layer, normed); }));
  return x.add(
      LlamaMlp(layer, "mlp", layer.RmsNorm("post_attention_layernorm", x)));
}

Tensor LlamaFinalNorm(const Layer& model, const Tensor& x) {
  return model.RmsNorm("model.norm", x);
}

Tensor ZeroCentredFinalNorm(const Layer& model, const Tensor& x) {
  return model.ZeroCentredRmsNorm("model.norm", x);
}

}  // namespace temper::model
