#include "worker/runner/model/layer.h"

#include <optional>

#include "ATen/ops/cat.h"
#include "worker/runner/model/forward_pass.h"

namespace temper::model {

using at::Tensor;

Layer::Layer(const ForwardPass& pass, int index)
    : pass_(pass),
      index_(index),
      prefix_(index < 0 ? "" : spec::LayerPrefix(pass.tensors_, index)),
      only_reads_(pass.IsLast(index) && pass.reads_) {}

const DecoderConfig& Layer::config() const { return pass_.weights_.config(); }
const ops::Ops& Layer::ops() const { return pass_.weights_.placement().ops(); }

Tensor Layer::OutputsOf(const Tensor& x) const {
  return only_reads_ ? x.index_select(0, pass_.read_indices_) : x;
}

Tensor Layer::RmsNorm(const std::string& name, const Tensor& x) const {
  return ops().RmsNorm(x,
                       pass_.weights_.Find(prefix_ + name + ".weight")->value,
                       config().norm_epsilon);
}

Tensor Layer::Linear(const std::string& name, const Tensor& x,
                     Rows rows) const {
  const Weight& weight = *pass_.weights_.Find(prefix_ + name + ".weight");
  const Weight* bias = pass_.weights_.Find(prefix_ + name + ".bias");
  std::optional<ops::LowRankUpdate> update;
  if (weight.adapter) {
    const auto& nodes =
        only_reads_ && rows == Rows::kOutputs ? pass_.reads_ : pass_.all_;
    update = weight.adapter->Apply(x, nodes->positions, pass_.dropout_);
  }
  return ops().Project(x, weight.value, bias ? bias->value : Tensor(), update);
}

Tensor Layer::Attention(const Tensor& query, const Tensor& key,
                        const Tensor& value) const {
  Tensor keys = pass_.all_->rope(key);
  Tensor values = value;
  if (pass_.cache_ != nullptr) {
    auto& cached = pass_.cache_->layers[index_];
    if (cached.first.defined()) {
      keys = at::cat({cached.first, keys});
      values = at::cat({cached.second, values});
    }
    cached = {keys, values};
  }
  const auto& queries = only_reads_ ? pass_.reads_ : pass_.all_;
  return queries->attention(queries->rope(query), keys, values);
}

Tensor Layer::MixTokens(const Tensor& x,
                        const std::function<Tensor()>& self_attention) const {
  const Mixer& mixer = pass_.weights_.mixer;
  return mixer ? mixer(index_, x, pass_.parents_, self_attention)
               : self_attention();
}

}  // namespace temper::model
