#include "worker/model/lora.h"

#include <cmath>

#include "ATen/ops/linear.h"
#include "common/random.h"
#include "worker/model/streams.h"
#include "worker/model/tensor_file.h"

namespace temper {
namespace {

// 0 or 1 / (1 - dropout). [key.positions, width]
at::Tensor DropoutMasks(const Adapter& adapter, const DropoutKey& key,
                        int64_t width) {
  // Drawn row by row, so a position's mask does not depend on how many follow.
  Random random(key.seed, kDropoutStreams + adapter.id, key.step);
  std::vector<float> masks(key.positions * width);
  for (float& mask : masks) {
    mask = random.Uniform() < adapter.dropout ? 0 : 1 / (1 - adapter.dropout);
  }
  return ToTensor(masks).view({key.positions, width});
}

}  // namespace

Adapter Adapter::For(const at::Tensor& weight, const v1::Lora& lora,
                     uint64_t seed, int id) {
  const int64_t in = weight.size(1);
  Random random(seed, kAdapterStream, id);
  std::vector<float> a(lora.rank() * in);
  for (float& value : a) value = (2 * random.Uniform() - 1) / std::sqrt(in);
  return {.a = ToTensor(a).view({lora.rank(), in}).to(weight.options()).clone(),
          .b = weight.new_zeros({weight.size(0), lora.rank()}),
          .scale = lora.alpha() / lora.rank(),
          .dropout = lora.dropout(),
          .id = id};
}

at::Tensor Adapter::Apply(const at::Tensor& x, const at::Tensor& positions,
                          const std::optional<DropoutKey>& key) const {
  at::Tensor input = x;
  if (key && dropout > 0) {
    input = x.mul(DropoutMasks(*this, *key, x.size(1))
                      .to(x.options())
                      .index_select(0, positions));
  }
  return at::linear(at::linear(input, a).mul(scale), b);
}

at::Tensor Adapter::Delta() const {
  return b.detach().to(at::kFloat).mm(a.detach().to(at::kFloat)).mul(scale);
}

}  // namespace temper
