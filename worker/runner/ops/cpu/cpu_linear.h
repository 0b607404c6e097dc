// The matrix product that nearly all of a decoder's time goes to.
#pragma once

#include "ATen/core/Tensor.h"

namespace temper::ops {

// x [n, in] times weight [out, in] transposed, in fp32 and with gradients.
// Large products go to oneDNN, which on AMD processors is twice as fast as the
// MKL behind at::linear.
at::Tensor CpuLinear(const at::Tensor& x, const at::Tensor& weight);

}  // namespace temper::ops
