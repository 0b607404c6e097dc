// A batch as a tree of tokens: what sequences share at their start is there,
// and computed, once.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/text/rows.h"

namespace temper {

struct PrefixTree {
  int64_t size() const { return tokens.size(); }

  // By node. A parent comes before its children, and a root's parent is -1.
  std::vector<int64_t> tokens;
  std::vector<int64_t> positions;
  std::vector<int64_t> parents;

  // The nodes whose logits are needed, without repeats.
  std::vector<int64_t> reads;

  // One token that a sequence asks to have predicted.
  struct Target {
    int64_t read;  // An index into `reads`.
    int64_t token;
    int64_t sequence;  // An index into what was packed.
  };
  std::vector<Target> targets;
};

// Packs `sequences` into trees of at most `max_nodes`, since the mask is
// quadratic. A longer sequence gets a tree to itself. Makes about `min_trees`
// or more, so that as many ranks have work.
std::vector<PrefixTree> PackTrees(const std::vector<Sequence>& sequences,
                                  int64_t max_nodes, int min_trees = 1);

}  // namespace temper
