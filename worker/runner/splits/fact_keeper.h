// Keeps each fact in training while rows are set aside.
#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "worker/runner/data/wording.h"
#include "worker/runner/score/quiz_file.h"

namespace temper::splits {

// Rows that teach one fact, or have one label, share a word of their replies: a
// price, a name. So of the rows with any word, at most about `share` may go,
// and never the last. A reply that is long states too much to be kept this way.
class FactKeeper {
 public:
  FactKeeper(const score::Quiz& rows, double share);

  // Whether training can spare all of these rows. If so, they count as gone.
  bool Spare(const std::vector<int>& rows);

 private:
  std::vector<data::Words> words_;  // Of each row's reply.
  absl::flat_hash_map<uint32_t, int> spare_;
};

}  // namespace temper::splits
