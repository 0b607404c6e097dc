// Decides who won one group's final (a heat).
#pragma once

#include <cmath>
#include <vector>

#include "common/stats/item_error.h"
#include "temper/v1/board.pb.h"

namespace temper::coordinator {

// What the choice of questions adds to the error of a mean over runs that were
// all asked the same ones. Nothing if the runs do not measure that.
struct ItemError {
  // `range` is the mean's interval over seeds alone.
  v1::Interval Widen(double estimate, stats::Range range) const;
  v1::Interval Widen(const stats::Statistic& mean) const;
  // `difference` is this mean minus the other's, with its error over seeds.
  stats::Statistic Against(const ItemError& other,
                           const stats::Statistic& difference) const;

  double down = 0;  // How far the runs' 95% intervals reach.
  double up = 0;
  std::vector<double> folds;
  stats::Range bounds = {-HUGE_VAL, HUGE_VAL};  // Of the score.
};

struct SealedScores {
  int pr = 0;
  std::vector<double> scores;  // By topology, the same for every finalist.
  bool below_floor = false;    // Then any finalist that is not beats it.
  ItemError items;
};

// `finalists` are in the order in which they were named, the leader first. Sets
// neither the group nor the titles.
v1::Verdict Judge(const std::vector<SealedScores>& finalists,
                  bool lower_is_better);

}  // namespace temper::coordinator
