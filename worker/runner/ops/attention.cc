#include "worker/runner/ops/attention.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "ATen/Context.h"
#include "ATen/ops/cat.h"
#include "ATen/ops/scaled_dot_product_attention.h"
#include "worker/runner/ops/tensors.h"

namespace temper::ops {
namespace {

using at::Tensor;

// Up to this many nodes, a mask costs less than unpacking the tree into
// sequences.
constexpr int64_t kSmallTree = 256;
// The cost of a query-key pair under a mask, relative to a causal kernel.
constexpr int64_t kMaskedPairCost = 3;
// Unpacking may multiply the number of tokens by at most this.
constexpr int64_t kMostCopies = 2;

// Repeats the key-value heads of [..., tokens, key-value heads, head size] to
// give one for each query head.
Tensor RepeatHeads(const Tensor& x, int64_t heads) {
  const int64_t copies = heads / x.size(-2);
  return copies > 1 ? x.repeat_interleave(copies, -2) : x;
}

TreeAttention Masked(Tensor mask) {
  return [mask = std::move(mask)](const Tensor& query, const Tensor& key,
                                  const Tensor& value) {
    // The GPU kernel that takes a mask does not support grouped-query
    // attention.
    const auto batch = [&](const Tensor& x) {  // [1, heads, tokens, head size]
      return RepeatHeads(x, query.size(1)).transpose(0, 1).unsqueeze(0);
    };
    return at::scaled_dot_product_attention(batch(query), batch(key),
                                            batch(value), mask)
        .squeeze(0)
        .transpose(0, 1)
        .reshape({query.size(0), -1});
  };
}

// Each input is [rows, length, its heads, head size]. Returns
// [rows x length, heads x head size].
Tensor CausalSdpa(const Tensor& query, const Tensor& key, const Tensor& value) {
  // Only flash attention supports grouped-query attention on a GPU, and it has
  // no fp32.
  const bool grouped = query.scalar_type() != at::kFloat;
  const auto by_head = [&](const Tensor& x) {
    return (grouped ? x : RepeatHeads(x, query.size(2))).transpose(1, 2);
  };
  return at::scaled_dot_product_attention(
             by_head(query), by_head(key), by_head(value), std::nullopt, 0,
             /*is_causal=*/true, std::nullopt, /*enable_gqa=*/grouped)
      .transpose(1, 2)
      .reshape({query.size(0) * query.size(1), -1});
}

// Paths from the root, padded at their ends to one length.
struct PathBatch {
  int64_t cells() const { return length * std::ssize(ends); }

  int64_t length = 0;
  std::vector<int64_t> ends;  // Each path's last node.
};

// The fewest paths that hold every query, in batches of similar length.
std::vector<PathBatch> CoverQueries(const AttentionLayout& layout,
                                    const std::vector<int64_t>& depths) {
  std::vector<int64_t> deepest_first = layout.queries;
  std::ranges::stable_sort(deepest_first, std::greater(),
                           [&](int64_t node) { return depths[node]; });
  std::vector<bool> covered(depths.size());
  std::vector<PathBatch> batches;
  for (const int64_t end : deepest_first) {
    if (covered[end]) continue;
    for (int64_t node = end; node >= 0 && !covered[node];
         node = layout.parents[node]) {
      covered[node] = true;
    }
    const int64_t length = depths[end] + 1;
    // At most a quarter of a row is padding.
    if (batches.empty() || 4 * length < 3 * batches.back().length) {
      batches.push_back({length});
    }
    batches.back().ends.push_back(end);
  }
  return batches;
}

TreeAttention Causal(const AttentionLayout& layout,
                     const std::vector<int64_t>& depths,
                     const std::vector<PathBatch>& batches,
                     c10::Device device) {
  struct Gather {
    int64_t length;
    Tensor nodes;    // By cell.
    Tensor queries;  // By cell.
  };
  std::vector<int64_t> query_of(depths.size(), -1);
  for (int64_t i = 0; i < std::ssize(layout.queries); ++i) {
    query_of[layout.queries[i]] = i;
  }
  std::vector<Gather> gathers;
  std::vector<int64_t> cell_of(layout.queries.size());
  int64_t first = 0;
  for (const PathBatch& batch : batches) {
    // Padding takes node 0, and cells with no query take query 0. No result is
    // read from them, and no real cell sees the padding that follows it.
    std::vector<int64_t> nodes(batch.cells());
    std::vector<int64_t> queries(batch.cells());
    for (int64_t row = 0; row < std::ssize(batch.ends); ++row) {
      for (int64_t node = batch.ends[row]; node >= 0;
           node = layout.parents[node]) {
        const int64_t cell = row * batch.length + depths[node];
        nodes[cell] = node;
        if (query_of[node] < 0) continue;
        queries[cell] = query_of[node];
        cell_of[query_of[node]] = first + cell;
      }
    }
    gathers.push_back(
        {batch.length, ToTensor(nodes, device), ToTensor(queries, device)});
    first += batch.cells();
  }
  return [gathers = std::move(gathers), cells = ToTensor(cell_of, device)](
             const Tensor& query, const Tensor& key, const Tensor& value) {
    Tensors outputs;
    for (const Gather& gather : gathers) {
      const auto rows = [&](const Tensor& x, const Tensor& index) {
        return x.index_select(0, index).unflatten(0, {-1, gather.length});
      };
      outputs.push_back(CausalSdpa(rows(query, gather.queries),
                                   rows(key, gather.nodes),
                                   rows(value, gather.nodes)));
    }
    return (outputs.size() == 1 ? outputs[0] : at::cat(outputs))
        .index_select(0, cells);
  };
}

}  // namespace

std::vector<int64_t> Depths(const std::vector<int64_t>& parents) {
  std::vector<int64_t> depths(parents.size());
  for (size_t node = 0; node < parents.size(); ++node) {
    depths[node] = parents[node] < 0 ? 0 : depths[parents[node]] + 1;
  }
  return depths;
}

Tensor AncestorMask(const AttentionLayout& layout, at::TensorOptions like) {
  // Number the nodes in depth-first order. A node's descendants then have the
  // numbers from its own up to its `end`.
  const std::vector<int64_t>& parents = layout.parents;
  const int64_t count = parents.size();
  std::vector<int64_t> sizes(count, 1);
  for (int64_t node = count - 1; node >= 0; --node) {
    if (parents[node] >= 0) sizes[parents[node]] += sizes[node];
  }
  std::vector<int64_t> begins(count);
  std::vector<int64_t> ends(count);
  int64_t roots_end = 0;
  for (int64_t node = 0; node < count; ++node) {
    int64_t& next = parents[node] < 0 ? roots_end : ends[parents[node]];
    begins[node] = std::exchange(next, next + sizes[node]);
    ends[node] = begins[node] + 1;
  }
  const c10::Device device = like.device();
  const Tensor begin = ToTensor(begins, device);
  const Tensor queries = ToTensor(layout.queries, device);
  const Tensor own = begin.index_select(0, queries).unsqueeze(1);
  const Tensor hidden =
      own.lt(begin).logical_or_(own.ge(ToTensor(ends, device)));
  if (layout.window > 0) {
    const Tensor depths = ToTensor(Depths(parents), device);
    hidden.logical_or_(depths.index_select(0, queries)
                           .sub(layout.window)
                           .unsqueeze(1)
                           .ge(depths));
  }
  return hidden.new_zeros(hidden.sizes(), like)
      .masked_fill_(hidden, -std::numeric_limits<float>::infinity());
}

TreeAttention PlanSdpa(const AttentionLayout& layout, at::TensorOptions like) {
  const int64_t nodes = layout.parents.size();
  const int64_t queries = layout.queries.size();
  if (nodes <= kSmallTree || layout.window > 0) {
    return Masked(AncestorMask(layout, like));
  }

  const std::vector<int64_t> depths = Depths(layout.parents);
  if (queries == nodes && depths.back() + 1 == nodes &&
      std::ranges::is_sorted(layout.queries)) {
    // The tree is a single sequence, so it needs no unpacking.
    return [](const Tensor& query, const Tensor& key, const Tensor& value) {
      return CausalSdpa(query.unsqueeze(0), key.unsqueeze(0),
                        value.unsqueeze(0));
    };
  }
  const std::vector<PathBatch> batches = CoverQueries(layout, depths);
  int64_t cells = 0;
  int64_t pairs = 0;
  for (const PathBatch& batch : batches) {
    cells += batch.cells();
    pairs += batch.cells() * batch.length / 2;
  }
  return cells <= kMostCopies * nodes &&
                 pairs <= kMaskedPairCost * queries * nodes
             ? Causal(layout, depths, batches, like.device())
             : Masked(AncestorMask(layout, like));
}

void DisableCudnnAttention() { at::globalContext().setSDPUseCuDNN(false); }

}  // namespace temper::ops
