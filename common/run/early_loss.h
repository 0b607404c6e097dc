// The point of a loss curve by which a campaign that prunes judges a run.
#pragma once

#include <cmath>
#include <numeric>
#include <optional>
#include <span>

namespace temper::run {

// The mean loss from a quarter to a third of `steps`, given the losses so far.
// Nothing until then, or if that stretch is empty or not finite.
inline std::optional<double> EarlyLoss(std::span<const double> losses,
                                       size_t steps) {
  const size_t from = steps / 4;
  const size_t to = steps / 3;
  if (from == to || losses.size() < to) return std::nullopt;
  const double mean =
      std::accumulate(losses.begin() + from, losses.begin() + to, 0.0) /
      (to - from);
  return std::isfinite(mean) ? std::optional(mean) : std::nullopt;
}

}  // namespace temper::run
