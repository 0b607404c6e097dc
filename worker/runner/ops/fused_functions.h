// Our own kernels as autograd functions on fp32 or bf16 tensors.
#pragma once

#include <memory>

#include "ATen/core/Tensor.h"
#include "worker/runner/ops/kernels/attention.h"
#include "worker/runner/ops/kernels/block_attention.h"

namespace temper::ops {

// Whose kernels to use, where both have one. The others are only for a CPU.
enum class Kernels { kCpu, kGpu };

// Over the last dimension.
at::Tensor FusedRmsNorm(const at::Tensor& x, const at::Tensor& weight,
                        double epsilon);

// silu(gate) up
at::Tensor FusedSwiGlu(const at::Tensor& gate, const at::Tensor& up,
                       Kernels kernels = Kernels::kCpu);

// x is [n, heads, head size]; `cos` and `sin` are [n, head size / 2].
at::Tensor FusedRope(const at::Tensor& x, const at::Tensor& cos,
                     const at::Tensor& sin, Kernels kernels = Kernels::kCpu);

// query is [queries, heads, head size]; key and value are
// [nodes, key-value heads, head size]. Returns [queries, heads x head size].
// Only in fp32.
at::Tensor FusedAttention(const at::Tensor& query, const at::Tensor& key,
                          const at::Tensor& value,
                          std::shared_ptr<const Paths> paths);

// The same in bf16, with no gradient.
at::Tensor FusedDecodeAttention(const at::Tensor& query, const at::Tensor& key,
                                const at::Tensor& value, const Paths& paths);

// The same in blocks, only in bf16.
at::Tensor BlockAttention(const at::Tensor& query, const at::Tensor& key,
                          const at::Tensor& value,
                          std::shared_ptr<const AttentionBlocks> blocks);

}  // namespace temper::ops
