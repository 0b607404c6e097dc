// Flash attention over a prefix tree, in bf16. Queries are taken 64 at a time,
// and each block meets only the runs of nodes that one of its queries sees, so
// causal rows, shared prefixes and sliding windows are all one case. No score
// is kept for the backward pass, so memory is linear in the length.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/runner/ops/kernels/bf16.h"

namespace temper::ops {

struct AttentionBlocks {
  static constexpr int64_t kQueries = 64;
  static constexpr int64_t kMostKeys = 96;

  // Consecutive nodes, from an even one.
  struct Run {
    int64_t first;
    int64_t count;
    int64_t masks;  // Where its masks start, or -1 if every query sees it all.
  };

  // The arguments are those of Paths::Of.
  static AttentionBlocks Of(const std::vector<int64_t>& parents,
                            const std::vector<int64_t>& queries,
                            int64_t window);

  int64_t queries = 0;
  std::vector<std::vector<Run>> runs;  // By block.
  std::vector<uint64_t> masks;         // A bit for each query that sees a node.
  int64_t pairs = 0;                   // Of a query's lane and a node.
};

struct BlockAttentionArrays {
  const AttentionBlocks& blocks;
  int64_t nodes;
  int64_t heads;
  int64_t key_heads;
  int64_t width;  // The head size, which is even.
  const Bf16* q;  // [queries, heads, head size]
  const Bf16* k;  // [nodes, key-value heads, head size]
  const Bf16* v;  // The same.
  // The forward pass fills these two.
  Bf16* y;  // The shape of q.
  // The base-2 logarithm of each softmax's sum. [heads, blocks x 64]
  float* log_sums;
};

// These need AVX-512's bf16 instructions.
void BlockAttentionForward(const BlockAttentionArrays& a);
void BlockAttentionBackward(const BlockAttentionArrays& a, const Bf16* dy,
                            Bf16* dq, Bf16* dk, Bf16* dv);

}  // namespace temper::ops
