// What the choice of questions adds to the error of a PR's mean score.
#pragma once

#include "coordinator/ranking/verdict.h"
#include "coordinator/state/state.h"

namespace temper::coordinator {

ItemError ItemErrorOf(const State& state, const v1::Campaign& campaign, int pr,
                      v1::Split split);

}  // namespace temper::coordinator
