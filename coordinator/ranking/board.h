// The leaderboard.
#pragma once

#include "coordinator/ranking/view.h"

namespace temper {

// Ranks the campaign's PRs by their mean score on `split`, from what `view`
// shows and nothing else. A run that failed by its recipe's fault counts with
// the task's failure score; any other failure does not count.
v1::Board MakeBoard(const View& view, const v1::Campaign& campaign,
                    v1::Split split);

}  // namespace temper
