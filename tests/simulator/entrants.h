// Who may still win a campaign that has closed, worked out without the
// scheduler's own marks of what is late.
#pragma once

#include <optional>
#include <set>

#include "absl/status/status.h"
#include "coordinator/state/state.h"

namespace temper::coordinator {

// The campaign whose final the simulator follows.
inline constexpr const char* kContested = "c";

class Entrants {
 public:
  // After every step. `by_client` says that the step was a client's call.
  absl::Status Check(const State& state, bool by_client);

 private:
  // Those that, ever since the close, have had a held-out score, or an active
  // run that no client asked for after it.
  std::optional<std::set<int>> prs_;
  std::set<int> active_runs_;
  std::set<int> late_runs_;
};

}  // namespace temper::coordinator
