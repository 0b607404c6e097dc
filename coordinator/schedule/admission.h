// The one rule for every run that someone asks for: by submitting, retrying,
// replicating, registering a hypothesis, or pushing to a watched branch.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/state/decision.h"

namespace temper::coordinator {

struct RunRequest {
  struct Item {
    // A new PR has no number yet. The base model is the default message.
    const v1::Pr* pr;
    int runs;  // With the held-out runs that a public run will bring.
  };

  std::string campaign;
  std::vector<Item> items;
  std::optional<std::string> payer;  // None if the campaign pays.
  // Whether the PRs wait for these runs, and so count as unfinished.
  bool for_author = false;
};

// The prefix of the error for runs that would not leave time for the final.
inline constexpr const char* kCannotFinish = "it cannot finish in time";

// Returns whether the runs are late. Late runs give way to all others, and a PR
// that depends on them for its first held-out score is made post-hoc.
//   PERMISSION_DENIED    an admin cancelled the PR, and the caller is not one
//   RESOURCE_EXHAUSTED   a quota would be exceeded, counting running runs
//   FAILED_PRECONDITION  the deadline is too near, or a newer PR has the recipe
absl::StatusOr<bool> Admit(const RunRequest& request, Decision& decision);

// Whether the PR has a held-out score, or a run that was asked for in time and
// may still bring one.
bool IsInContest(const State& state, const v1::Pr& pr);

}  // namespace temper::coordinator
