#include "worker/model/sight.h"

#include <limits>
#include <numeric>

#include "ATen/ops/cat.h"
#include "ATen/ops/from_blob.h"
#include "ATen/ops/scaled_dot_product_attention.h"
#include "worker/kernels/attention.h"
#include "worker/model/config.h"
#include "worker/model/fused.h"
#include "worker/model/prefix_tree.h"
#include "worker/model/tensor_file.h"
#include "worker/model/weights.h"

namespace temper {

using at::Tensor;

bool IsFused(const Weights& weights) {
  return !weights.placement().plain && SuitsKernels(weights.all()[0].value);
}

Sight::Sight(const Weights& weights, const std::vector<int64_t>& parents,
             const std::vector<int64_t>& queries,
             const std::vector<int64_t>& positions)
    : fused_(IsFused(weights)) {
  // A pair costs the kernel about this many times what it costs under a mask.
  constexpr int64_t kSparseCost = 3;
  const DecoderConfig& config = weights.config();
  const at::TensorOptions like = weights.all()[0].value.options();
  positions_ = ToTensor(positions).to(like.device());
  const Tensor angles =
      positions_.to(at::kFloat)
          .outer(ToTensor(config.rope_frequencies).to(like.device()));
  cos_ = angles.cos().mul(config.rope_gain).to(like);
  sin_ = angles.sin().mul(config.rope_gain).to(like);
  const int64_t count = queries.size();
  const int64_t nodes = parents.size();
  const int64_t pairs =
      std::accumulate(positions.begin(), positions.end(), count);
  if (fused_ && pairs * kSparseCost < count * nodes) {
    paths_ = std::make_shared<const Paths>(Paths::Of(parents, queries));
    return;
  }
  std::vector<uint8_t> visible = AncestorMask(parents, queries);
  const Tensor hidden = at::from_blob(visible.data(), {count, nodes}, at::kBool)
                            .logical_not()
                            .to(like.device());
  mask_ = cos_.new_zeros(hidden.sizes())
              .masked_fill_(hidden, -std::numeric_limits<float>::infinity());
}

Tensor Sight::Rotate(const Tensor& x) const {
  if (fused_) return FusedRotation(x, cos_, sin_);
  const Tensor cos = at::cat({cos_, cos_}, 1).unsqueeze(1);
  const Tensor sin = at::cat({sin_.neg(), sin_}, 1).unsqueeze(1);
  return x.mul(cos).addcmul(x.roll(cos_.size(1), -1), sin);
}

Tensor Sight::Attend(const Tensor& query, const Tensor& key,
                     const Tensor& value) const {
  if (paths_) return FusedAttention(query, key, value, paths_);
  const auto batch = [&](const Tensor& t) {  // [1, all heads, n, head width]
    const int64_t copies = query.size(1) / t.size(1);
    return (copies > 1 ? t.repeat_interleave(copies, 1) : t)
        .transpose(0, 1)
        .unsqueeze(0);
  };
  return at::scaled_dot_product_attention(batch(query), batch(key),
                                          batch(value), mask_)
      .squeeze(0)
      .transpose(0, 1)
      .reshape({query.size(0), -1});
}

}  // namespace temper
