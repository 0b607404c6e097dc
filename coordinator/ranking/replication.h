// Chooses which recipes get another held-out run, by successive halving or at
// the close by upper confidence bounds, and
// which go to the final.
#pragma once

#include <vector>

#include "coordinator/ranking/contest.h"

namespace temper::coordinator {

// The budget for replicates, in runs of the contest's average cost.
struct Budget {
  // The budget when `share` of all compute is reserved and the PRs have had
  // `first_runs` public and first held-out runs, minus a part for `final_runs`.
  static Budget Earned(double share, double first_runs, int final_runs);

  double runs = 0;
  double spent = 0;
  bool closing = false;  // No more PRs will come, so nothing is held back.
};

// The PRs that get one more run in the next round. Call it again when that
// round has ended. Empty if the budget is spent or the leader has no rival.
std::vector<int> PlanRound(const Contest& contest, const Budget& budget);

// The same for `slots` that would otherwise stand idle: only the leader and
// those that tie with it, up to ten runs each.
std::vector<int> PlanIdleRound(const Contest& contest, int slots);

// The leader and its nearest rivals, `count` at most.
std::vector<int> Finalists(const Contest& contest, int count);

}  // namespace temper::coordinator
