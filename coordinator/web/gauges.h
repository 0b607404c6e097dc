// The gauges of /metrics. Anyone with access to Grafana can read them, so they
// show only what a viewer may see.
#pragma once

#include "common/net/metrics.h"
#include "coordinator/service/call.h"

namespace temper::coordinator {

// Series are kept for this many campaigns, rows of each, and workers. Whatever
// the history, a scrape then has fewer than kMaxSeries.
inline constexpr int kCampaignsInMetrics = 5;
inline constexpr int kRowsInMetrics = 50;
inline constexpr int kWorkersInMetrics = 100;
inline constexpr int kMaxSeries = 10'000;

std::string GaugesText(const ServiceContext& service);

// Adds the time for which workers have stood idle while runs were queued.
void CountIdleTime(const Ledger& ledger, absl::Duration elapsed,
                   net::Metrics& totals);

}  // namespace temper::coordinator
