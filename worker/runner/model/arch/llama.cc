#include "worker/runner/model/arch/llama.h"

#include <string>

#include "common/base/status.h"
#include "common/spec/llama_tensors.h"
#include "worker/runner/model/rope.h"

namespace temper::model {
namespace {

using at::Tensor;

absl::Status RefuseOtherFeatures(const Json& json) {
  if (ConfigValue<std::string>(json, "hidden_act", "silu") != "silu") {
    return Unsupported(json, "hidden_act", "; expected silu");
  }
  if (ConfigValue(json, "attention_dropout", 0.0) != 0) {
    return Unsupported(json, "attention_dropout");
  }
  if (ConfigValue(json, "partial_rotary_factor", 1.0) != 1) {
    return Unsupported(json, "partial_rotary_factor");
  }
  for (const char* key : {"use_sliding_window", "rope_interleaved"}) {
    if (ConfigValue(json, key, false)) return Unsupported(json, key);
  }
  for (const Json& kind : Member(json, "layer_types")) {
    if (kind != "full_attention") return Unsupported(json, "layer_types");
  }
  return absl::OkStatus();
}

// [nodes, hidden size] to [outputs, hidden size]
Tensor SelfAttention(const Layer& layer, const Tensor& x) {
  const v1::DecoderShape& shape = layer.config().shape;
  const auto by_head = [&](const Tensor& y) {  // [rows, heads, head size]
    return y.view({y.size(0), -1, shape.head_width()});
  };
  Tensor query = by_head(layer.Linear("self_attn.q_proj", layer.OutputsOf(x)));
  Tensor key = by_head(layer.Linear("self_attn.k_proj", x, Rows::kAllNodes));
  const Tensor value =
      by_head(layer.Linear("self_attn.v_proj", x, Rows::kAllNodes));
  if (shape.query_key_norms()) {
    query = layer.RmsNorm("self_attn.q_norm", query);
    key = layer.RmsNorm("self_attn.k_norm", key);
  }
  return layer.Linear("self_attn.o_proj", layer.Attention(query, key, value));
}

Tensor Mlp(const Layer& layer, const Tensor& x) {
  const Tensor gate = layer.Linear("mlp.gate_proj", x);
  const Tensor up = layer.Linear("mlp.up_proj", x);
  return layer.Linear("mlp.down_proj", layer.ops().SwiGlu(gate, up));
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
  RETURN_IF_ERROR(RefuseOtherFeatures(json));
  for (const char* key : {"vocab_size", "hidden_size", "intermediate_size",
                          "num_hidden_layers", "num_attention_heads"}) {
    const auto size = ConfigValue<int64_t>(json, key, 0);
    if (size < 1 || size > (1 << 22)) {
      return BadInput(key, " is missing or out of range");
    }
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

Tensor LlamaBlock(const Layer& layer, Tensor x) {
  const Tensor normed = layer.RmsNorm("input_layernorm", x);
  x = layer.OutputsOf(x).add(
      layer.MixTokens(normed, [&] { return SelfAttention(layer, normed); }));
  return x.add(Mlp(layer, layer.RmsNorm("post_attention_layernorm", x)));
}

Tensor LlamaFinalNorm(const Layer& model, const Tensor& x) {
  return model.RmsNorm("model.norm", x);
}

}  // namespace temper::model
