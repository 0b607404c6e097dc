// A change under construction. Scheduling is a set of functions that read the
// state and the time, and add to a Decision.
#pragma once

#include "absl/time/time.h"
#include "coordinator/state/state.h"

namespace temper::coordinator {

struct Policy {
  // A worker reports twice a second, so this tolerates a long pause.
  absl::Duration lease = absl::Seconds(30);
  // Exponential backoff: the wait after a run's first crash, and four times
  // that after the next.
  absl::Duration backoff = absl::Seconds(5);
  // Whether rankings are refitted only by Ledger::Refit, outside the lock. If
  // not, whoever reads a stale one refits it.
  bool refit_apart = false;
};

// What it adds is not seen in `state` until the change is applied.
class Decision {
 public:
  Decision(const State& state, const Policy& policy, absl::Time now)
      : state(state), policy(policy), now(now) {}

  // Stores `run` in a new state, with its time and its event.
  void Put(v1::Run run);

  // Stores `campaign`, with an event of that kind.
  void Put(const v1::Campaign& campaign, v1::EventKind kind);

  // Adds a run to the queue. `pr` is 0 for the base model. If an admin placed
  // the PR's earlier runs, this one is placed alike.
  // The result is valid until the next change to this decision.
  v1::Run& Queue(const std::string& campaign, int pr, v1::Split split,
                 int replicate = 0, v1::Origin origin = v1::ORIGIN_UNSPECIFIED);

  // Takes the PR out of the contest. `reason` completes "post-hoc: ".
  void MakePostHoc(const v1::Pr& pr, std::string_view reason);

  v1::Event& Record(v1::EventKind kind, const std::string& campaign, int pr);

  const State& state;
  const Policy& policy;
  const absl::Time now;
  bool by_admin = false;  // Whether an admin asked for it.
  Change change;

 private:
  int new_runs_ = 0;
};

}  // namespace temper::coordinator
