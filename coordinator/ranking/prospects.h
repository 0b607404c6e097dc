// Which unfinished PRs have no real chance, by what the same early signs have
// meant for the campaign's finished ones.
#pragma once

#include <span>
#include <vector>

#include "common/stats/settings_table.h"
#include "coordinator/ranking/standing.h"

namespace temper::coordinator {

// The share of PRs that run in full whatever their signs, so that the campaign
// goes on learning how far to trust them.
inline constexpr double kSparedShare = 0.1;

struct Hopeless {
  int pr = 0;
  // Whether the sign is the public run's early loss. If not, it is its score.
  bool by_curve = false;
  // These two are scores.
  double expected = 0;
  double leader = 0;
  int learned_from = 0;  // How many PRs.
};

// Those of the prunable recipes whose held-out run is very unlikely to reach
// the leader's estimate.
std::vector<Hopeless> FindHopeless(std::span<const Evidence> recipes,
                                   const stats::Layout& layout,
                                   const Standing& standing,
                                   const RankingRules& rules);

}  // namespace temper::coordinator
