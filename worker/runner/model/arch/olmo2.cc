// OLMo 2: norms after attention and the MLP instead of before them, and on all
// heads' queries and keys together.
#include "common/base/status.h"
#include "worker/runner/model/arch/layer_tensors.h"
#include "worker/runner/model/arch/llama.h"

namespace temper::model {
namespace {

using at::Tensor;

absl::Status ConfigureOlmo2(const Json& json, DecoderConfig& config) {
  const bool bias = ConfigValue(json, "attention_bias", false);
  RETURN_IF_ERROR(
      ConfigureLlamaVariant(WithDefaults(json, R"({"rms_norm_eps": 1e-5})"),
                            {.qkv_bias = bias, .output_bias = bias}, config));
  v1::DecoderShape& s = config.shape;
  const LayerTensors tensors(s);
  tensors.Attention();
  tensors.Norm("self_attn.q_norm", s.heads() * s.head_width());
  tensors.Norm("self_attn.k_norm", s.key_value_heads() * s.head_width());
  tensors.Norm("post_attention_layernorm", s.width());
  tensors.Mlp("mlp", s.mlp_width());
  tensors.Norm("post_feedforward_layernorm", s.width());
  s.set_extra_activations((s.heads() + s.key_value_heads()) * s.head_width());
  return absl::OkStatus();
}

Tensor Olmo2Block(const Layer& layer, Tensor x) {
  const Tensor outputs = layer.OutputsOf(x);
  const Tensor query = layer.RmsNorm("self_attn.q_norm",
                                     layer.Linear("self_attn.q_proj", outputs));
  const Tensor key = layer.RmsNorm(
      "self_attn.k_norm", layer.Linear("self_attn.k_proj", x, Rows::kAllNodes));
  const Tensor value = layer.Linear("self_attn.v_proj", x, Rows::kAllNodes);
  const Tensor attended = layer.Attention(
      layer.ByHead(query), layer.ByHead(key), layer.ByHead(value));
  x = outputs.add(layer.RmsNorm("post_attention_layernorm",
                                layer.Linear("self_attn.o_proj", attended)));
  return x.add(
      layer.RmsNorm("post_feedforward_layernorm", LlamaMlp(layer, "mlp", x)));
}

const RegisterFamily kOlmo2({"olmo2", ConfigureOlmo2, Olmo2Block,
                             LlamaFinalNorm});

}  // namespace
}  // namespace temper::model
