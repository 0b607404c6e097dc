// Decides who won one group's final (a heat).
#pragma once

#include <vector>

#include "temper/v1/board.pb.h"

namespace temper::coordinator {

struct SealedScores {
  int pr = 0;
  std::vector<double> scores;  // By topology, the same for every finalist.
  bool below_floor = false;    // Then any finalist that is not beats it.
};

// `finalists` are in the order in which they were named, the leader first. Sets
// neither the group nor the titles.
v1::Verdict Judge(const std::vector<SealedScores>& finalists,
                  bool lower_is_better);

}  // namespace temper::coordinator
