// The CPU kernels as autograd functions on fp32 tensors.
#pragma once

#include <memory>

#include "ATen/core/Tensor.h"
#include "worker/kernels/attention.h"

namespace temper {

// Over the last dimension.
at::Tensor FusedNorm(const at::Tensor& x, const at::Tensor& weight,
                     double epsilon);

// silu(gate) up
at::Tensor FusedGate(const at::Tensor& gate, const at::Tensor& up);

// x [n, heads, head width]; `cos` and `sin` [n, head width / 2].
at::Tensor FusedRotation(const at::Tensor& x, const at::Tensor& cos,
                         const at::Tensor& sin);

// query [queries, heads, head width]; key and value [nodes, key heads, head
// width]. Returns [queries, heads x head width].
at::Tensor FusedAttention(const at::Tensor& query, const at::Tensor& key,
                          const at::Tensor& value,
                          std::shared_ptr<const Paths> paths);

}  // namespace temper
