// Starts the ranks of one run as processes, and watches them.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "worker/runner/ranks/rank_group.h"

namespace temper::ranks {

struct RankFailure {
  int rank = 0;
  std::string cause;  // "rank 1 of 2 was ended by signal 9 (Killed)"
};

// Forks a process for each rank of `group`, which exits with what `body`
// returns. Returns once all have exited with 0, or else kills the rest and
// gives the first failure. The ranks die with the calling thread.
//
// A rank has hung if it is stopped, or others have started collective calls
// that it has not, and no rank has shown any activity for `timeout`.
//
// Call it before this process starts a thread or touches a GPU: neither
// survives a fork.
absl::StatusOr<std::optional<RankFailure>> LaunchRanks(
    const RankGroup& group, absl::Duration timeout,
    const std::function<int(int rank)>& body);

}  // namespace temper::ranks
