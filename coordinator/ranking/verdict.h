// Who won a heat of the final.
#pragma once

#include <vector>

#include "temper/v1/board.pb.h"

namespace temper {

struct SealedScores {
  int pr = 0;
  std::vector<double> scores;  // By topology, the same for every finalist.
};

// `finalists` are in the order in which they were named, the leader first. Sets
// neither the group nor the titles.
v1::Verdict Judge(const std::vector<SealedScores>& finalists,
                  bool lower_is_better);

}  // namespace temper
