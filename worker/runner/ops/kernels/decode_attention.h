// Attention in bf16 for queries that have few nodes in common, as in
// generation, where each is the latest token of another reply. It has no
// backward pass.
#pragma once

#include <cstdint>

#include "worker/runner/ops/kernels/attention.h"
#include "worker/runner/ops/kernels/bf16.h"

namespace temper::ops {

struct DecodeArrays {
  const Paths& paths;
  int64_t heads;
  int64_t key_heads;
  int64_t width;  // The head size.
  const Bf16* q;  // [queries, heads, head size]
  const Bf16* k;  // [nodes, key-value heads, head size]
  const Bf16* v;  // The same.
  Bf16* y;        // The shape of q.
};

// Needs AVX-512's bf16 instructions.
void DecodeAttention(const DecodeArrays& a);

}  // namespace temper::ops
