#include "worker/runner/model/arch/layer_tensors.h"

#include "absl/strings/str_cat.h"

namespace temper::model {

LayerTensors::LayerTensors(v1::DecoderShape& shape) : shape_(&shape) {
  shape.mutable_tensors()->clear_layer();
}

LayerTensors LayerTensors::Where(const std::vector<int>& types,
                                 int type) const {
  LayerTensors some = *this;
  some.everywhere_ = false;
  for (int layer = 0; layer < std::ssize(types); ++layer) {
    if (types[layer] == type) some.layers_.push_back(layer);
  }
  if (some.layers_.size() == types.size()) return *this;
  return some;
}

void LayerTensors::Add(const std::string& name,
                       const std::vector<int64_t>& shape, const Words& modules,
                       v1::TensorSpec tensor) const {
  if (!everywhere_ && layers_.empty()) return;
  tensor.set_name(name);
  tensor.mutable_shape()->Assign(shape.begin(), shape.end());
  tensor.set_module(modules[0]);
  tensor.mutable_also_needs()->Assign(modules.begin() + 1, modules.end());
  tensor.mutable_layers()->Assign(layers_.begin(), layers_.end());
  *shape_->mutable_tensors()->add_layer() = std::move(tensor);
}

void LayerTensors::Norm(const std::string& name, int64_t size,
                        bool bias) const {
  Add(name + ".weight", {size}, {"norms"});
  if (bias) Add(name + ".bias", {size}, {"norms"});
}

void LayerTensors::Projection(const std::string& name, const Words& modules,
                              int64_t out, int64_t in, bool bias) const {
  Add(name + ".weight", {out, in}, modules);
  if (bias) Add(name + ".bias", {out}, modules);
}

void LayerTensors::Attention(int query_copies) const {
  const v1::DecoderShape& s = *shape_;
  const int64_t queries = s.heads() * s.head_width();
  const int64_t keys = s.key_value_heads() * s.head_width();
  Projection("self_attn.q_proj", {"q_proj"}, query_copies * queries, s.width(),
             s.qkv_bias());
  Projection("self_attn.k_proj", {"k_proj"}, keys, s.width(), s.qkv_bias());
  Projection("self_attn.v_proj", {"v_proj"}, keys, s.width(), s.qkv_bias());
  if (s.query_key_norms()) {
    Norm("self_attn.q_norm", s.head_width());
    Norm("self_attn.k_norm", s.head_width());
  }
  Projection("self_attn.o_proj", {"o_proj"}, s.width(), queries,
             s.output_bias());
}

void LayerTensors::Mlp(const std::string& prefix, int64_t size,
                       bool of_expert) const {
  v1::TensorSpec tensor;
  tensor.set_of_expert(of_expert);
  const auto add = [&](const char* module, int64_t out, int64_t in) {
    Add(absl::StrCat(prefix, ".", module, ".weight"), {out, in}, {module},
        tensor);
  };
  add("gate_proj", size, shape_->width());
  add("up_proj", size, shape_->width());
  add("down_proj", shape_->width(), size);
}

}  // namespace temper::model
