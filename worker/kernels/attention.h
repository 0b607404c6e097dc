// Attention over a prefix tree on the CPU, in which a query meets its own
// ancestors and nothing else. A mask would compute every pair, and hide most.
#pragma once

#include <cstdint>
#include <vector>

namespace temper {

// For each query, the nodes that it sees.
struct Paths {
  // Each of `queries` sees itself and its ancestors.
  static Paths Of(const std::vector<int64_t>& parents,
                  const std::vector<int64_t>& queries);

  int64_t queries() const { return starts.size() - 1; }

  std::vector<int64_t> starts = {0};  // Into `nodes`, and its end.
  std::vector<int32_t> nodes;
};

struct AttentionArrays {
  const Paths& paths;
  int64_t nodes;
  int64_t heads;
  int64_t key_heads;
  int64_t width;   // Of a head.
  const float* q;  // [queries, heads, width]
  const float* k;  // [nodes, key heads, width]
  const float* v;  // The same.
  float* weights;  // [heads, all the paths' nodes]. Attend fills it.
};

// y is as q.
void Attend(const AttentionArrays& a, float* y);

// dk and dv are [heads, nodes, width] and start at zero: the heads that share a
// key are summed afterwards.
void AttendBackward(const AttentionArrays& a, const float* dy, float* dq,
                    float* dk, float* dv);

}  // namespace temper
