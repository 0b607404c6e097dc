// What some nodes of a prefix tree see: their positions, and their ancestors.
#pragma once

#include <memory>
#include <vector>

#include "ATen/core/Tensor.h"
#include "worker/kernels/attention.h"
#include "worker/model/weights.h"

namespace temper {

class Sight {
 public:
  // `queries` index `parents`, and have these `positions`.
  Sight(const Weights& weights, const std::vector<int64_t>& parents,
        const std::vector<int64_t>& queries,
        const std::vector<int64_t>& positions);

  // [queries, heads, head width], turning channel i with channel i + half.
  at::Tensor Rotate(const at::Tensor& x) const;

  // query [queries, heads, head width]; key and value [nodes, key heads, head
  // width]. Returns [queries, heads x head width].
  at::Tensor Attend(const at::Tensor& query, const at::Tensor& key,
                    const at::Tensor& value) const;

  const at::Tensor& positions() const { return positions_; }

 private:
  bool fused_;
  at::Tensor positions_;  // [queries]
  at::Tensor cos_;        // [queries, head width / 2]
  at::Tensor sin_;
  // One of these two.
  std::shared_ptr<const Paths> paths_;
  at::Tensor mask_;  // [queries, nodes], added to the attention scores.
};

// Whether a pass of `weights` uses the CPU kernels.
bool IsFused(const Weights& weights);

}  // namespace temper
