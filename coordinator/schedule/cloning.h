// Opening a campaign on another's held-out problems, with its best recipes.
#pragma once

#include <string>
#include <vector>

#include "coordinator/state/decision.h"

namespace temper::coordinator {

struct BestPrs {
  std::vector<v1::Pr> prs;  // By number.
  int left_behind = 0;
};

// The first `top` PRs of each of the campaign's boards, and its finalists if
// `top` has room for them.
BestPrs BestPrsOf(const State& state, const std::string& campaign, int top);

struct CloneOrder {
  v1::Campaign clone;         // Complete, with a sealed secret of its own.
  bool fresh_sealed = false;  // Whether its sealed data file is all new.
  std::string cloner;
  // The original's PRs, by number, each with its recipe and hash as the clone
  // reads them.
  std::vector<v1::Pr> prs;
};

// Opens the clone and queues its copies, which no quota or deadline refuses.
absl::Status OpenClone(const v1::Campaign& original, CloneOrder order,
                       Decision& decision);

}  // namespace temper::coordinator
