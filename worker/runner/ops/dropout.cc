#include "worker/runner/ops/dropout.h"

#include <bit>

#include "ATen/ops/add.h"
#include "ATen/ops/arange.h"
#include "ATen/ops/full.h"

namespace temper::ops {

// It works in place on one int32 buffer, whose arithmetic wraps as the hash's
// does. That moves a fifth of the bytes that int64 with masks would.
at::Tensor DropoutMask(const Dropout& dropout, int64_t columns) {
  static_assert(std::endian::native == std::endian::little);
  const auto wrapped = [](uint32_t word) { return static_cast<int32_t>(word); };
  const auto& keys = dropout.keys.rounds;
  const auto options = at::dtype(at::kInt).device(dropout.positions.device());
  // The first product is a row's term plus a column's.
  const at::Tensor by_column = at::arange(columns, options)
                                   .add_(wrapped(keys[0]))
                                   .mul_(wrapped(kHashMultipliers[0]));
  at::Tensor x = by_column.add(dropout.positions.to(at::kInt).unsqueeze(1),
                               wrapped(columns * kHashMultipliers[0]));
  const at::Tensor halves = x.view(at::kShort).view({-1, 2});
  const at::Tensor low = halves.select(1, 0);
  const at::Tensor high = halves.select(1, 1);
  low.bitwise_xor_(high);
  for (const int round : {1, 2}) {
    at::add_out(
        x,
        at::full({1}, wrapped(keys[round] * kHashMultipliers[round]), options),
        x, wrapped(kHashMultipliers[round]));
    low.bitwise_xor_(high);
  }
  // With their top bits flipped, signed words compare as unsigned ones do.
  constexpr uint32_t kTopBit = 1U << 31;
  return x.bitwise_xor_(wrapped(kTopBit))
      .ge(wrapped(dropout.threshold() ^ kTopBit));
}

}  // namespace temper::ops
