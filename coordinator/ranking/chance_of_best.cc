#include "coordinator/ranking/chance_of_best.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace temper::coordinator {

std::vector<double> ChancesOfGreatest(std::span<const stats::Posterior> field) {
  constexpr int kSlices = 100;
  constexpr double kReach = 4.5;  // In deviations.
  double low = -HUGE_VAL;
  double high = -HUGE_VAL;
  for (const auto& [mean, deviation] : field) {
    low = std::max(low, mean - kReach * deviation);
    high = std::max(high, mean + kReach * deviation);
  }
  // Each slice's chance of holding the greatest is shared out by how much the
  // logarithm of each one's distribution function grows in it.
  std::vector<double> chances(field.size());
  std::vector<double> logs(field.size());
  std::vector<double> growths(field.size());
  double below = 0;
  double total = 0;
  for (int slice = 0; slice <= kSlices; ++slice) {
    // The slices are finest where the surest one lies.
    const double x = low + (high - low) * std::pow(1.0 * slice / kSlices, 2);
    double all = 0;
    double growth = 0;
    for (size_t i = 0; i < field.size(); ++i) {
      const double z = (x - field[i].mean) / field[i].deviation;
      const double now =
          z > kReach ? 0 : std::log(std::erfc(-z / std::numbers::sqrt2) / 2);
      growth += growths[i] = now - std::exchange(logs[i], now);
      all += now;
    }
    const double within = std::exp(all) - std::exchange(below, std::exp(all));
    if (slice == 0 || growth <= 0) continue;
    total += within;
    for (size_t i = 0; i < field.size(); ++i) {
      chances[i] += within * growths[i] / growth;
    }
  }
  for (double& chance : chances) {
    chance = total > 0 ? chance / total : 1.0 / field.size();
  }
  return chances;
}

}  // namespace temper::coordinator
