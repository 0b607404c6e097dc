// What /metrics says of the state. Anyone who can view Grafana can read it, so
// it is a viewer's view.
#pragma once

#include "common/metrics.h"
#include "coordinator/service/call.h"

namespace temper {

// Series are kept for this many campaigns, rows of each, and workers. Whatever
// the history, a scrape then has fewer than kMaxSeries.
inline constexpr int kCampaignsInMetrics = 5;
inline constexpr int kRowsInMetrics = 50;
inline constexpr int kWorkersInMetrics = 100;
inline constexpr int kMaxSeries = 10'000;

std::string GaugesText(const Office& office);

// Adds the time for which workers have stood idle while runs were queued.
void CountIdleTime(const Ledger& ledger, absl::Duration elapsed,
                   Metrics& totals);

}  // namespace temper
