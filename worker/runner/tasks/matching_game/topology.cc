#include "worker/runner/tasks/matching_game/topology.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/random.h"
#include "common/base/status.h"

namespace temper::tasks::matching_game {
namespace {

constexpr uint64_t kSentenceSeedOffset = 1'000'003;
constexpr int kMaxRedraws = 1000;

int EdgeCount(const GameShape& shape, double share) {
  return std::floor(share * shape.categories * (shape.categories - 1) + 1e-9);
}

absl::Status CheckShape(const GameShape& shape) {
  if (std::ssize(shape.pool) < shape.categories ||
      std::ranges::min(shape.pool) < shape.groups) {
    return BadInput("the options ask for ", shape.categories, " categories of ",
                    shape.groups, " words, which the word pool does not have");
  }
  const int train = EdgeCount(shape, shape.train_share);
  const int test = EdgeCount(shape, shape.test_share);
  if (train < 1 || test < 1 || train + test > EdgeCount(shape, 1)) {
    return BadInput("train_share and test_share give ", train, " and ", test,
                    " of ", EdgeCount(shape, 1),
                    " edges; each needs one, and they must not overlap");
  }
  return absl::OkStatus();
}

Topology Draw(const GameShape& shape, uint64_t seed) {
  Topology topology;
  Random random(seed);
  topology.categories = random.Sample(shape.pool.size(), shape.categories);
  for (const int category : topology.categories) {
    topology.words.push_back(random.Sample(shape.pool[category], shape.groups));
  }
  std::vector<Edge> edges;
  for (int source = 0; source < shape.categories; ++source) {
    for (int target = 0; target < shape.categories; ++target) {
      if (source != target) edges.emplace_back(source, target);
    }
  }
  Random(seed).Shuffle(edges);
  topology.train_edges.assign(
      edges.begin(), edges.begin() + EdgeCount(shape, shape.train_share));
  topology.test_edges.assign(edges.end() - EdgeCount(shape, shape.test_share),
                             edges.end());
  std::ranges::sort(topology.train_edges);
  std::ranges::sort(topology.test_edges);
  topology.sentences =
      Random(seed + kSentenceSeedOffset).Sample(kSentences, kSentences);
  return topology;
}

}  // namespace

bool Topology::IsComposable(Edge edge) const {
  return std::ranges::any_of(train_edges, [&](Edge first) {
    return first.first == edge.first &&
           std::ranges::binary_search(train_edges,
                                      Edge(first.second, edge.second));
  });
}

absl::StatusOr<Topology> DrawTopology(const GameShape& shape, uint64_t seed,
                                      bool cover) {
  RETURN_IF_ERROR(CheckShape(shape));
  for (int redraws = 0; redraws < kMaxRedraws; ++redraws) {
    Topology topology = Draw(shape, seed + redraws);
    std::set<int> touched;
    for (const auto& [source, target] : topology.train_edges) {
      touched.insert({source, target});
    }
    if (!cover || std::ssize(touched) == shape.categories) return topology;
  }
  return BadInput("train_share gives too few edges to touch every category");
}

double ExpectedAccuracy(const std::vector<double>& scores, int right) {
  const auto triples = [](double n) { return n * (n - 1) * (n - 2); };
  const auto beaten = std::ranges::count_if(
      scores, [&](double score) { return score < scores[right]; });
  return beaten < 3 ? 0 : triples(beaten) / triples(scores.size() - 1);
}

}  // namespace temper::tasks::matching_game
