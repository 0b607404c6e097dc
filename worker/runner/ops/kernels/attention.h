// Attention over a prefix tree on the CPU, which scores each query against only
// itself and its ancestors. Masked attention would compute every pair and
// discard most.
#pragma once

#include <cstdint>
#include <vector>

namespace temper::ops {

// For each query, the nodes that it sees.
struct Paths {
  // Each of `queries` sees itself and its ancestors: up to `window` nodes, if
  // that is above 0.
  static Paths Of(const std::vector<int64_t>& parents,
                  const std::vector<int64_t>& queries, int64_t window);

  int64_t queries() const { return starts.size() - 1; }

  // Each query's offset in `nodes`, then the size of `nodes`.
  std::vector<int64_t> starts = {0};
  std::vector<int32_t> nodes;
};

struct AttentionArrays {
  const Paths& paths;
  int64_t nodes;
  int64_t heads;
  int64_t key_heads;
  int64_t width;   // The head size.
  const float* q;  // [queries, heads, head size]
  const float* k;  // [nodes, key-value heads, head size]
  const float* v;  // The same.
  // The softmax output, which AttentionForward fills.
  // [heads, paths.nodes.size()]
  float* weights;
};

// y has the shape of q.
void AttentionForward(const AttentionArrays& a, float* y);

// dk and dv are [heads, nodes, head size] and must be zeroed. The caller sums
// them over the query heads that share a key-value head.
void AttentionBackward(const AttentionArrays& a, const float* dy, float* dq,
                       float* dk, float* dv);

}  // namespace temper::ops
