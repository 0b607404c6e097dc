// Dropout masks that are the same on every device.
#pragma once

#include <array>
#include <cstdint>

#include "ATen/core/Tensor.h"

namespace temper::ops {

inline constexpr uint32_t kDropoutMultipliers[] = {0x7FEB352D, 0x046CA68B,
                                                   0x2C1B3C6D};

// The keep mask, which drops each element with probability `share`.
// [rows, columns]
//
// Each element is decided by a 32-bit hash of its index and `keys`. So it is
// drawn on the device, and does not depend on how many rows follow. The hash is
// three rounds of x = (x + key) * multiplier, x ^= x >> 16.
at::Tensor DropoutMask(int64_t rows, int64_t columns, double share,
                       const std::array<uint32_t, 3>& keys, c10::Device device);

}  // namespace temper::ops
