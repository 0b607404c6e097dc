// Phi-3 and Phi-4: Llama, with fused projections, a sliding window and partial
// RoPE.
#include "common/base/status.h"
#include "worker/runner/model/arch/layer_tensors.h"
#include "worker/runner/model/arch/llama.h"

namespace temper::model {
namespace {

using at::Tensor;

absl::Status ConfigurePhi3(const Json& given, DecoderConfig& config) {
  Json json = WithDefaults(
      given,
      R"({"rms_norm_eps": 1e-5, "original_max_position_embeddings": 4096})");
  RETURN_IF_ERROR(RefuseIfSet(json, {"resid_pdrop", "embd_pdrop"}));
  // Its first releases had other names for longrope.
  for (const char* key : {"rope_scaling", "rope_parameters"}) {
    const Json& rope = Member(json, key);
    const Json type =
        Member(rope, rope.contains("rope_type") ? "rope_type" : "type");
    if (type == "su" || type == "yarn") json[key]["rope_type"] = "longrope";
  }
  RETURN_IF_ERROR(ConfigureLlamaVariant(
      json, {.max_position_embeddings = 4096, .partial_rope = true}, config));
  v1::DecoderShape& s = config.shape;
  const int64_t qkv = (s.heads() + 2 * s.key_value_heads()) * s.head_width();
  const LayerTensors tensors(s);
  tensors.Norm("input_layernorm", s.width());
  tensors.Projection("self_attn.qkv_proj", {"q_proj", "k_proj", "v_proj"}, qkv,
                     s.width());
  tensors.Projection("self_attn.o_proj", {"o_proj"}, s.width(),
                     s.heads() * s.head_width());
  tensors.Norm("post_attention_layernorm", s.width());
  tensors.Projection("mlp.gate_up_proj", {"gate_proj", "up_proj"},
                     2 * s.mlp_width(), s.width());
  tensors.Projection("mlp.down_proj", {"down_proj"}, s.width(), s.mlp_width());
  s.set_extra_activations(qkv);
  return AddSlidingWindow(json, config);
}

Tensor Phi3Block(const Layer& layer, Tensor x) {
  const v1::DecoderShape& s = layer.config().shape;
  const ops::Tensors qkv =
      layer
          .ByHead(layer.Linear("self_attn.qkv_proj",
                               layer.RmsNorm("input_layernorm", x),
                               Rows::kAllNodes))
          .split_with_sizes(
              {s.heads(), s.key_value_heads(), s.key_value_heads()}, 1);
  x = layer.OutputsOf(x).add(
      layer.Linear("self_attn.o_proj",
                   layer.Attention(layer.OutputsOf(qkv[0]), qkv[1], qkv[2])));
  const ops::Tensors gate_up =
      layer
          .Linear("mlp.gate_up_proj",
                  layer.RmsNorm("post_attention_layernorm", x))
          .chunk(2, 1);
  return x.add(layer.Linear("mlp.down_proj",
                            layer.ops().SwiGlu(gate_up[0], gate_up[1])));
}

const RegisterFamily kPhi3({"phi3", ConfigurePhi3, Phi3Block, LlamaFinalNorm});

}  // namespace
}  // namespace temper::model
