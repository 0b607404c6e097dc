#include "worker/model/lora.h"

#include <cmath>

#include "ATen/ops/arange.h"
#include "ATen/ops/bitwise_right_shift.h"
#include "ATen/ops/linalg_qr.h"
#include "ATen/ops/linear.h"
#include "common/random.h"
#include "worker/model/streams.h"
#include "worker/model/tensor_file.h"

namespace temper {
namespace {

// Whether each input is kept. [key.positions, width]
// A hash of its index, so it is drawn on the device, is the same on all of
// them, and does not depend on how many positions follow.
at::Tensor KeptInputs(const Adapter& adapter, const DropoutKey& key,
                      int64_t width) {
  constexpr int64_t kWord = 0xFFFFFFFF;
  Random random(key.seed, kDropoutStreams + adapter.id, key.step);
  at::Tensor x =
      at::arange(key.positions * width, adapter.a.options().dtype(at::kLong));
  for (const int64_t multiplier : {0x7FEB352D, 0x046CA68B, 0x2C1B3C6D}) {
    x = x.add(random.Below(1 << 30)).mul(multiplier).bitwise_and(kWord);
    x = x.bitwise_xor(at::bitwise_right_shift(x, 16));
  }
  return x.ge(static_cast<int64_t>(adapter.dropout * 0x1p32))
      .view({key.positions, width});
}

}  // namespace

Adapter Adapter::For(const at::Tensor& weight, const v1::Recipe& recipe,
                     uint64_t seed, int id) {
  const v1::Lora& lora = recipe.lora();
  const int64_t in = weight.size(1);
  Random random(seed, kAdapterStream, id);
  std::vector<float> a(lora.rank() * in);
  for (float& value : a) value = (2 * random.Uniform() - 1) / std::sqrt(in);
  std::vector<float> zeros(weight.size(0) * lora.rank());
  at::Tensor b = ToTensor(zeros).view({weight.size(0), lora.rank()});
  if (recipe.optimizer() == "riemannion") {
    std::vector<float> draws(zeros.size());
    for (float& value : draws) value = random.Normal();
    b = std::get<0>(at::linalg_qr(ToTensor(draws).view(b.sizes()))).mul(1e-3);
  }
  const auto leaf = [&](const at::Tensor& value) {
    return value.to(weight.device()).clone(at::MemoryFormat::Contiguous);
  };
  return {.a = leaf(ToTensor(a).view({lora.rank(), in})),
          .b = leaf(b),
          .scale = lora.alpha() / lora.rank(),
          .dropout = lora.dropout(),
          .id = id};
}

at::Tensor Adapter::AddTo(const at::Tensor& y, const at::Tensor& x,
                          const at::Tensor& positions,
                          const std::optional<DropoutKey>& key) const {
  at::Tensor input = x;
  if (key && dropout > 0) {
    input = x.mul(KeptInputs(*this, *key, x.size(1)).index_select(0, positions))
                .div(1 - dropout);
  }
  return y.addmm(at::linear(input, a.to(x.scalar_type())),
                 b.to(x.scalar_type()).t(), 1, scale);
}

at::Tensor Adapter::Delta() const {
  return b.detach().mm(a.detach()).mul(scale);
}

}  // namespace temper
