#include "common/spec/llama_tensors.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"

namespace temper::spec {

v1::TensorList LlamaTensors(const v1::DecoderShape& shape) {
  v1::TensorList list;
  const auto set = [](v1::TensorSpec* tensor, const std::string& name,
                      const std::vector<int64_t>& sizes, const char* module) {
    tensor->set_name(name);
    tensor->mutable_shape()->Assign(sizes.begin(), sizes.end());
    tensor->set_module(module);
  };
  const auto norm = [&](const std::string& name, int64_t size) {
    set(list.add_layer(), name + ".weight", {size}, "norms");
  };
  const auto projection = [&](const char* part, const char* module, int64_t out,
                              int64_t in, bool bias) {
    const std::string stem = absl::StrCat(part, ".", module);
    set(list.add_layer(), stem + ".weight", {out, in}, module);
    if (bias) set(list.add_layer(), stem + ".bias", {out}, module);
  };
  const int64_t hidden = shape.width();
  const int64_t queries = shape.heads() * shape.head_width();
  const int64_t keys = shape.key_value_heads() * shape.head_width();
  set(list.add_before(), "model.embed_tokens.weight",
      {shape.vocabulary(), hidden}, "embeddings");
  list.set_layer_prefix("model.layers.");
  norm("input_layernorm", hidden);
  projection("self_attn", "q_proj", queries, hidden, shape.qkv_bias());
  projection("self_attn", "k_proj", keys, hidden, shape.qkv_bias());
  projection("self_attn", "v_proj", keys, hidden, shape.qkv_bias());
  if (shape.query_key_norms()) {
    norm("self_attn.q_norm", shape.head_width());
    norm("self_attn.k_norm", shape.head_width());
  }
  projection("self_attn", "o_proj", hidden, queries, shape.output_bias());
  norm("post_attention_layernorm", hidden);
  projection("mlp", "gate_proj", shape.mlp_width(), hidden, shape.mlp_bias());
  projection("mlp", "up_proj", shape.mlp_width(), hidden, shape.mlp_bias());
  projection("mlp", "down_proj", hidden, shape.mlp_width(), shape.mlp_bias());
  set(list.add_after(), "model.norm.weight", {hidden}, "norms");
  set(list.mutable_head(), "lm_head.weight", {shape.vocabulary(), hidden},
      "head");
  return list;
}

}  // namespace temper::spec
