// Time estimates, from the campaign's scored runs and the connected workers.
// Each returns nothing until it has the data.
#pragma once

#include <optional>
#include <vector>

#include "coordinator/state/state.h"

namespace temper::coordinator {

// A safety factor on forecasts that are compared with a deadline.
inline constexpr double kDeadlineMargin = 1.5;

// Until every accepted run, and `more` runs of `recipe`, have ended.
std::optional<absl::Duration> TimeForBacklog(const State& state,
                                             const v1::Campaign& campaign,
                                             absl::Time now,
                                             const v1::Recipe& recipe = {},
                                             int more = 0);

// For the final, on that many devices, if today's leaders were its finalists.
std::optional<absl::Duration> TimeForFinal(const State& state,
                                           const v1::Campaign& campaign,
                                           int devices);

// The seconds until each run of `order`, the head of the queue, starts.
std::vector<std::optional<double>> WaitsOf(
    const State& state, const std::vector<const v1::Run*>& order,
    absl::Time now);

}  // namespace temper::coordinator
