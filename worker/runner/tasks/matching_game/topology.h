// One instance of the matching game, drawn from a seed.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace temper::tasks::matching_game {

inline constexpr int kSentences = 12;
inline constexpr int kTrainingSentences = 8;

struct GameShape {
  std::vector<int> pool;  // How many words each category of the pool has.
  int categories = 6;
  int groups = 8;
  double train_share = 0.6;
  double test_share = 0.2;
};

// From one of the topology's categories to another.
using Edge = std::pair<int, int>;

struct Topology {
  // Whether two training edges chain to `edge`.
  bool IsComposable(Edge edge) const;

  std::vector<int> categories;          // Indices into the pool.
  std::vector<std::vector<int>> words;  // [category][group], within the pool's.
  std::vector<Edge> train_edges;        // Sorted.
  std::vector<Edge> test_edges;         // Sorted.
  // An order of the sentences. The first kTrainingSentences train.
  std::vector<int> sentences;
};

// With `cover`, goes on to the next seed until the training edges touch every
// category. INVALID_ARGUMENT if `shape` allows no valid game.
absl::StatusOr<Topology> DrawTopology(const GameShape& shape, uint64_t seed,
                                      bool cover);

// The chance that the right answer strictly beats three others drawn at random
// from `scores`.
double ExpectedAccuracy(const std::vector<double>& scores, int right);

}  // namespace temper::tasks::matching_game
