// Which nodes each block of queries sees.
#include <algorithm>
#include <utility>

#include "worker/runner/ops/kernels/block_attention.h"

namespace temper::ops {
namespace {

// A gap of up to this many unseen nodes costs less to mask than to skip.
constexpr int64_t kLongestGap = 8;

}  // namespace

AttentionBlocks AttentionBlocks::Of(const std::vector<int64_t>& parents,
                                    const std::vector<int64_t>& queries,
                                    int64_t window) {
  AttentionBlocks blocks{.queries = std::ssize(queries)};
  std::vector<uint64_t> seen_by(parents.size());
  std::vector<int64_t> seen;
  for (int64_t first = 0; first < blocks.queries; first += kQueries) {
    const int64_t lanes = std::min(kQueries, blocks.queries - first);
    seen.clear();
    for (int64_t lane = 0; lane < lanes; ++lane) {
      int64_t left = window > 0 ? window : std::ssize(parents);
      for (int64_t node = queries[first + lane]; node >= 0 && left-- > 0;
           node = parents[node]) {
        if (seen_by[node] == 0) seen.push_back(node);
        seen_by[node] |= uint64_t{1} << lane;
      }
    }
    std::ranges::sort(seen);
    std::vector<Run>& runs = blocks.runs.emplace_back();
    for (const int64_t node : seen) {
      if (runs.empty() || node >= runs.back().first + kMostKeys ||
          node > runs.back().first + runs.back().count + kLongestGap) {
        runs.push_back({node / 2 * 2, 0, -1});
      }
      runs.back().count = node + 1 - runs.back().first;
    }
    for (Run& run : runs) {
      const auto begin = seen_by.begin() + run.first;
      const auto end = begin + run.count;
      if (std::count(begin, end, ~uint64_t{0}) < run.count) {
        run.masks = std::ssize(blocks.masks);
        blocks.masks.insert(blocks.masks.end(), begin, end);
      }
      std::fill(begin, end, 0);
      blocks.pairs += run.count * kQueries;
    }
  }
  return blocks;
}

}  // namespace temper::ops
