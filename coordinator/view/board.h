// The leaderboard.
#pragma once

#include <limits>
#include <optional>

#include "coordinator/ranking/contest.h"
#include "coordinator/view/view.h"
#include "temper/v1/board.pb.h"

namespace temper::coordinator {

struct Page {
  int offset = 0;
  int limit = 10'000;
  int of_each_group = std::numeric_limits<int>::max();
};

// Ranks the campaign's PRs, from what `view` shows and nothing else: on the
// held-out split by their estimates, and on another by their mean scores. A run
// that failed by its recipe's fault counts with the task's failure score; any
// other failure does not count.
v1::Board MakeBoard(const View& view, const v1::Campaign& campaign,
                    v1::Split split, Page page = {});

// The PR's means and notes on one split, without a rank.
v1::Board::Row PlainRow(const View& view, const v1::Pr& pr, v1::Split split);

// The row in that place of the held-out board.
v1::Board::Row HeldOutRow(const View& view, const Contest& contest, int place);

// The PR's row on the held-out board, if it has one.
std::optional<v1::Board::Row> RowOf(const View& view, const v1::Pr& pr);

}  // namespace temper::coordinator
