// A change in the making. Scheduling is a set of functions that read a state
// and the time, and add to one of these.
#pragma once

#include "absl/time/time.h"
#include "coordinator/schedule/state.h"

namespace temper {

// What it adds is not seen in `state` until the change is applied.
class Decision {
 public:
  Decision(const State& state, absl::Time now) : state(state), now(now) {}

  // Stores `run`, with the event that its state implies.
  void Put(const v1::Run& run);

  // Adds a run to the queue. `pr` is 0 for the base model.
  void Queue(const std::string& campaign, int pr, v1::Split split,
             int replicate = 0, std::optional<int> forced_gpus = std::nullopt);

  v1::Event& Record(v1::EventKind kind, const std::string& campaign, int pr);

  const State& state;
  const absl::Time now;
  Change change;

 private:
  int new_runs_ = 0;
};

}  // namespace temper
