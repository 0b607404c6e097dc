// The chunkwise form of delta_rule.cc, with "comes earlier" replaced by "is an
// ancestor". A chunk can continue several states, and leave several.
#include <algorithm>
#include <limits>
#include <set>

#include "ATen/ops/cat.h"
#include "ATen/ops/linalg_solve_triangular.h"
#include "worker/runner/model/delta_rule.h"
#include "worker/runner/ops/tensors.h"

namespace temper::model {
namespace {

using at::Tensor;

constexpr int64_t kChunkNodes = 64;

// A run of a tree's nodes.
struct NodeChunk {
  NodeChunk(const std::vector<int64_t>& parents, int64_t first, int64_t size)
      : sees(size * size), entries(size) {
    for (int64_t i = 0; i < size; ++i) {
      const int64_t parent = parents[first + i];
      entries[i] = parent < first ? parent : entries[parent - first];
      if (parent >= first) {
        std::copy_n(&sees[(parent - first) * size], size, &sees[i * size]);
      }
      sees[i * size + i] = 1;
      if (entries[i] >= 0) by_entry[entries[i]].push_back(i);
    }
  }

  std::vector<float> sees;  // [i, j]: 1 if j is i or an ancestor of it.
  std::vector<int64_t>
      entries;  // Each one's last ancestor before the chunk, or -1.
  std::map<int64_t, std::vector<int64_t>> by_entry;
};

}  // namespace

Tensor TreeDeltaRule(const DeltaSteps& steps,
                     const std::vector<int64_t>& parents,
                     const std::vector<int64_t>& kept, DeltaStates& states) {
  const c10::Device device = steps.keys.device();
  const int64_t end = parents.size();
  const int64_t begin = end - steps.keys.size(1);
  std::set<int64_t> needed(kept.begin(), kept.end());
  for (int64_t node = begin; node < end; ++node) {
    if (parents[node] < node - (node - begin) % kChunkNodes) {
      needed.insert(parents[node]);
    }
  }
  // One split each: a slice's backward pass would fill a whole tensor per
  // chunk.
  const auto split = [](const Tensor& all) {
    return all.split(kChunkNodes, 1);
  };
  const ops::Tensors queries = split(steps.queries);
  const ops::Tensors keys = split(steps.keys);
  const ops::Tensors values = split(steps.values);
  const ops::Tensors betas = split(steps.beta.unsqueeze(2));
  const ops::Tensors log_alphas = split(steps.log_alpha.to(at::kDouble));
  ops::Tensors outputs;
  for (int64_t c = 0; c < std::ssize(keys); ++c) {
    const int64_t first = begin + c * kChunkNodes;
    const int64_t size = keys[c].size(1);
    const NodeChunk chunk(parents, first, size);
    const Tensor sees = ops::ToTensor(chunk.sees, device).view({size, size});
    // The decay up to node i: of its entry's state [heads, i, 1], and of node
    // j's write [heads, i, j]. The sums are subtracted, so they are in fp64.
    const Tensor logs = log_alphas[c].mm(sees.t().to(at::kDouble)).unsqueeze(2);
    const Tensor left = logs.exp().to(at::kFloat);
    const Tensor decay =
        logs.sub(logs.mT())
            .to(at::kFloat)
            .masked_fill(sees.eq(0), -std::numeric_limits<float>::infinity())
            .exp();
    const auto recall = [&](const Tensor& x) {
      Tensor read = values[c].new_zeros(values[c].sizes());
      for (const auto& [entry, nodes] : chunk.by_entry) {
        const Tensor rows = ops::ToTensor(nodes, device);
        read = read.index_copy(1, rows,
                               x.index_select(1, rows).bmm(states.at(entry)));
      }
      return read.mul(left);
    };
    const Tensor writes = at::linalg_solve_triangular(
        keys[c].bmm(keys[c].mT()).mul(decay).mul(betas[c]).tril(-1),
        values[c].sub(recall(keys[c])).mul(betas[c]), /*upper=*/false,
        /*left=*/true, /*unitriangular=*/true);
    outputs.push_back(queries[c]
                          .bmm(keys[c].mT())
                          .mul(decay)
                          .bmm(writes)
                          .add(recall(queries[c])));
    for (int64_t i = 0; i < size; ++i) {
      if (!needed.contains(first + i)) continue;
      const Tensor written =
          keys[c].mul(decay.select(1, i).unsqueeze(2)).mT().bmm(writes);
      states[first + i] =
          chunk.entries[i] < 0
              ? written
              : written.add(
                    states.at(chunk.entries[i]).mul(left.slice(1, i, i + 1)));
    }
  }
  std::erase_if(states, [&](const auto& state) {
    return std::ranges::count(kept, state.first) == 0;
  });
  return at::cat(outputs, 1);
}

}  // namespace temper::model
