// Keeps each fact in training while rows are set aside.
#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "worker/runner/data/wording.h"
#include "worker/runner/score/quiz/quiz_file.h"

namespace temper::splits {

// Rows that teach one fact, or have one label, share a word of their replies: a
// price, a name. So of the wordings with any word, at most about `share` may
// go, and never the last of several. A reply that is long states too much to be
// kept this way.
class FactKeeper {
 public:
  // Each of `wordings` is some of the rows, which are copies of each other.
  FactKeeper(const score::Quiz& rows,
             const std::vector<std::vector<int>>& wordings, double share);

  // Whether training can spare that wording. If so, it counts as gone.
  bool Spare(size_t wording);

 private:
  std::vector<data::Words> words_;  // Of each wording's replies.
  absl::flat_hash_map<uint32_t, int> spare_;
};

}  // namespace temper::splits
