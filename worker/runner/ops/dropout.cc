#include "worker/runner/ops/dropout.h"

#include <bit>
#include <limits>

#include "ATen/ops/add.h"
#include "ATen/ops/arange.h"
#include "ATen/ops/full.h"

namespace temper::ops {

// It works in place on one int32 buffer, whose arithmetic wraps as the hash's
// does. That moves a fifth of the bytes that int64 with masks would.
at::Tensor DropoutMask(int64_t rows, int64_t columns, double share,
                       const std::array<uint32_t, 3>& keys,
                       c10::Device device) {
  static_assert(std::endian::native == std::endian::little);
  const auto wrapped = [](uint32_t word) { return static_cast<int32_t>(word); };
  const auto options = at::dtype(at::kInt).device(device);

  // The first product is a row's term plus a column's.
  const at::Tensor by_column = at::arange(columns, options)
                                   .add_(wrapped(keys[0]))
                                   .mul_(wrapped(kDropoutMultipliers[0]));
  at::Tensor x = by_column.add(at::arange(rows, options).unsqueeze(1),
                               wrapped(columns * kDropoutMultipliers[0]));
  const at::Tensor halves = x.view(at::kShort).view({-1, 2});
  const at::Tensor low = halves.select(1, 0);
  const at::Tensor high = halves.select(1, 1);
  low.bitwise_xor_(high);
  for (const int round : {1, 2}) {
    at::add_out(x,
                at::full({1}, wrapped(keys[round] * kDropoutMultipliers[round]),
                         options),
                x, wrapped(kDropoutMultipliers[round]));
    low.bitwise_xor_(high);
  }
  // With their top bits flipped, signed words compare as unsigned ones do.
  constexpr uint32_t kTopBit = 1U << 31;
  const auto threshold = static_cast<uint32_t>(share * 0x1p32);
  return x.bitwise_xor_(wrapped(kTopBit)).ge(wrapped(threshold ^ kTopBit));
}

}  // namespace temper::ops
