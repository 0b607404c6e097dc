// Two PRs' held-out scores, side by side.
#pragma once

#include "coordinator/store/store.h"
#include "coordinator/view/view.h"
#include "temper/v1/board.pb.h"

namespace temper::coordinator {

// Pairs the runs on the topologies that both have. If there is only one, pairs
// its items, which are secret: only a summary to three decimals leaves here.
// FAILED_PRECONDITION if there is nothing to pair.
absl::StatusOr<v1::Comparison> ComparePrs(const View& view, const Store& store,
                                          const v1::Pr& a, const v1::Pr& b,
                                          double margin);

}  // namespace temper::coordinator
