// The key-value cache of a CPU, and of the portable operations: the tree's
// nodes in order, so that a shared prompt is there once.
#include <map>
#include <utility>

#include "worker/runner/ops/ops.h"

namespace temper::ops {
namespace {

// Rows with room to grow, so that adding a token does not copy all the others.
class GrowingRows {
 public:
  // Returns a view of all the rows so far. It has no gradient.
  at::Tensor Append(const at::Tensor& rows) {
    const int64_t size = size_ + rows.size(0);
    if (!room_.defined() || size > room_.size(0)) {
      std::vector<int64_t> shape = rows.sizes().vec();
      shape[0] = size + size / 4 + 64;
      const at::Tensor larger = rows.new_empty(shape);
      if (room_.defined()) {
        larger.narrow(0, 0, size_).copy_(room_.narrow(0, 0, size_));
      }
      room_ = larger;
    }
    room_.narrow(0, std::exchange(size_, size), rows.size(0))
        .copy_(rows.detach());
    return room_.narrow(0, 0, size);
  }

 private:
  at::Tensor room_;
  int64_t size_ = 0;
};

class GrowingStore final : public KeyValueStore {
 public:
  GrowingStore(const Ops& ops, at::TensorOptions like)
      : ops_(ops), like_(like) {}

  void Continue(const std::vector<int64_t>& /*replies*/) override {}

  TreeAttention PlanAttention(const AttentionLayout& layout) const override {
    return ops_.PlanAttention(layout, like_);
  }

  Tensors Append(int layer, const at::Tensor& key,
                 const at::Tensor& value) override {
    auto& [keys, values] = layers_[layer];
    return {keys.Append(key), values.Append(value)};
  }

 private:
  const Ops& ops_;
  at::TensorOptions like_;
  std::map<int, std::pair<GrowingRows, GrowingRows>> layers_;
};

}  // namespace

std::unique_ptr<KeyValueStore> Ops::MakeStore(const ReplyLayout& /*layout*/,
                                              at::TensorOptions like) const {
  return std::make_unique<GrowingStore>(*this, like);
}

}  // namespace temper::ops
