// Dropout masks that are the same on every device.
#pragma once

#include <cstdint>

#include "ATen/core/Tensor.h"
#include "worker/runner/ops/kernels/formulas.h"

namespace temper::ops {

// The mask of an input [tokens, columns]. An element is dropped if the Hash of
// position * columns + column is below the threshold, so the mask does not
// depend on what else is in the batch.
struct Dropout {
  uint32_t threshold() const { return share * 0x1p32; }

  double share = 0;
  HashKeys keys{};
  at::Tensor positions;  // [tokens]
};

// True where an element is kept, by plain libtorch calls. [tokens, columns]
at::Tensor DropoutMask(const Dropout& dropout, int64_t columns);

}  // namespace temper::ops
