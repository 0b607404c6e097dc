// GPT-NeoX and Pythia: LayerNorm, GELU, partial RoPE, and attention beside the
// MLP instead of before it.
#include "ATen/ops/gelu.h"
#include "common/base/status.h"
#include "worker/runner/model/arch/layer_tensors.h"
#include "worker/runner/model/arch/llama.h"

namespace temper::model {
namespace {

using at::Tensor;

struct NeoXSettings {
  bool parallel;
  const char* gelu;  // libtorch's name for its approximation.
};

void ListNeoXTensors(v1::DecoderShape& s) {
  v1::TensorList& list = *s.mutable_tensors();
  list.mutable_before(0)->set_name("gpt_neox.embed_in.weight");
  list.set_layer_prefix("gpt_neox.layers.");
  const LayerTensors tensors(s);
  tensors.Norm("input_layernorm", s.width(), /*bias=*/true);
  tensors.Projection("attention.query_key_value",
                     {"q_proj", "k_proj", "v_proj"}, 3 * s.width(), s.width(),
                     s.qkv_bias());
  tensors.Projection("attention.dense", {"o_proj"}, s.width(), s.width(),
                     s.qkv_bias());
  tensors.Norm("post_attention_layernorm", s.width(), /*bias=*/true);
  tensors.Projection("mlp.dense_h_to_4h", {"up_proj"}, s.mlp_width(), s.width(),
                     /*bias=*/true);
  tensors.Projection("mlp.dense_4h_to_h", {"down_proj"}, s.width(),
                     s.mlp_width(), /*bias=*/true);
  *list.add_after() = list.after(0);
  list.mutable_after(0)->set_name("gpt_neox.final_layer_norm.weight");
  list.mutable_after(1)->set_name("gpt_neox.final_layer_norm.bias");
  list.mutable_head()->set_name("embed_out.weight");
}

absl::Status ConfigureNeoX(const Json& given, DecoderConfig& config) {
  RETURN_IF_ERROR(RefuseIfSet(given, {"hidden_dropout"}));
  const auto activation = ConfigValue<std::string>(given, "hidden_act", "gelu");
  if (activation != "gelu" && activation != "gelu_new" &&
      activation != "gelu_fast" && activation != "gelu_pytorch_tanh") {
    return Unsupported(given, "hidden_act", "; expected a GELU");
  }
  Json json = given;
  json["rope_theta"] = ConfigValue(given, "rotary_emb_base", 1e4);
  json["partial_rotary_factor"] = ConfigValue(given, "rotary_pct", 0.25);
  json["rms_norm_eps"] = ConfigValue(given, "layer_norm_eps", 1e-5);
  json["num_key_value_heads"] = json["head_dim"] = nullptr;
  const bool bias = ConfigValue(json, "attention_bias", true);
  RETURN_IF_ERROR(ConfigureLlamaVariant(json,
                                        {.qkv_bias = bias,
                                         .output_bias = bias,
                                         .mlp_bias = true,
                                         .own_activation = true,
                                         .partial_rope = true},
                                        config));
  if (config.shape.width() % config.shape.heads() != 0) {
    return BadInput("num_attention_heads must divide hidden_size");
  }
  config.settings =
      NeoXSettings{ConfigValue(json, "use_parallel_residual", true),
                   activation == "gelu" ? "none" : "tanh"};
  ListNeoXTensors(config.shape);
  return absl::OkStatus();
}

Tensor NeoXBlock(const Layer& layer, Tensor x) {
  const auto& settings =
      std::any_cast<const NeoXSettings&>(layer.config().settings);
  // Each head's query, key and value lie side by side.
  const ops::Tensors qkv =
      layer
          .Linear("attention.query_key_value",
                  layer.LayerNorm("input_layernorm", x), Rows::kAllNodes)
          .unflatten(1, {layer.config().shape.heads(), -1})
          .chunk(3, 2);
  x = layer.OutputsOf(x);
  const Tensor attended = x.add(
      layer.Linear("attention.dense",
                   layer.Attention(layer.OutputsOf(qkv[0]), qkv[1], qkv[2])));
  const Tensor normed = layer.LayerNorm("post_attention_layernorm",
                                        settings.parallel ? x : attended);
  return attended.add(layer.Linear(
      "mlp.dense_4h_to_h",
      at::gelu(layer.Linear("mlp.dense_h_to_4h", normed), settings.gelu)));
}

Tensor NeoXFinalNorm(const Layer& model, const Tensor& x) {
  return model.LayerNorm("gpt_neox.final_layer_norm", x);
}

const RegisterFamily kNeoX({"gpt_neox", ConfigureNeoX, NeoXBlock,
                            NeoXFinalNorm});

}  // namespace
}  // namespace temper::model
