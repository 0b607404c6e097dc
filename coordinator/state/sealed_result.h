// Who won one group's final, by the sealed runs as they stand.
#pragma once

#include "coordinator/state/state.h"
#include "temper/v1/board.pb.h"

namespace temper::coordinator {

// Whether an admin, or the deadline, gave up on a sealed run.
inline bool IsForfeited(const v1::Run& run) {
  return run.split() == v1::SPLIT_SEALED &&
         run.state() == v1::RUN_STATE_CANCELLED;
}

// Uses the scores as they are published. It is secret until the final has
// ended.
v1::Verdict JudgeHeat(const State& state, const v1::Campaign& campaign,
                      const v1::Final::Heat& heat);

}  // namespace temper::coordinator
