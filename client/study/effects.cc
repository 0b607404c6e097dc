#include "client/study/effects.h"

#include <algorithm>
#include <cmath>

#include "Eigen/Cholesky"

namespace temper::client {
namespace {

constexpr double kAlpha = 0.05;
// The least variance of a score, which is published to three decimals.
constexpr double kRounding = 1e-6 / 12;

int Order(const std::vector<int>& levels) {
  return levels.size() - std::ranges::count(levels, 0);
}

// Every combination of levels, the last factor changing fastest.
std::vector<std::vector<int>> Combinations(const std::vector<int>& sizes) {
  std::vector<std::vector<int>> all = {{}};
  for (const int size : sizes) {
    for (const std::vector<int>& start : std::exchange(all, {})) {
      for (int level = 0; level < size; ++level) {
        all.emplace_back(start).push_back(level);
      }
    }
  }
  return all;
}

// The contrast coefficient of a condition in an effect.
double Weight(const std::vector<int>& sizes, const std::vector<int>& effect,
              const std::vector<int>& condition) {
  double weight = 2;
  for (size_t f = 0; f < sizes.size(); ++f) {
    weight *= effect[f] == 0              ? 1.0 / sizes[f]
              : condition[f] == effect[f] ? 0.5
              : condition[f] == 0         ? -0.5
                                          : 0;
  }
  return weight;
}

// The noise of one run, pooled over the conditions: what the conditions' and
// the seeds' means leave unexplained. Its `error` is the standard deviation.
stats::Statistic PooledNoise(const std::vector<std::vector<double>>& results) {
  const int seeds = results.size();
  const int conditions = results[0].size();
  if (seeds < 2) return {};
  std::vector<double> means(conditions);
  for (const std::vector<double>& seed : results) {
    for (int c = 0; c < conditions; ++c) means[c] += seed[c] / seeds;
  }
  double residual = 0;
  double within = 0;
  for (const std::vector<double>& seed : results) {
    const std::vector<double> gaps = stats::Differences(means, seed);
    const double ease = stats::MeanOf(gaps).value;
    for (const double gap : gaps) {
      residual += (gap - ease) * (gap - ease);
      within += gap * gap;
    }
  }
  const int degrees = (seeds - 1) * (conditions - 1);
  // Differences that agree to the last digit did so by chance, and then the
  // seeds' own spread is the only measure of the noise.
  const double variance = residual / degrees > kRounding
                              ? residual / degrees
                              : within / ((seeds - 1) * conditions);
  return {0, std::sqrt(std::max(variance, kRounding)), degrees};
}

void Correct(std::vector<Effect>& effects) {
  std::vector<std::pair<double, Effect*>> order;
  for (Effect& effect : effects) {
    if (effect.statistic.degrees > 0) {
      order.emplace_back(effect.statistic.TwoSidedP(), &effect);
    }
  }
  std::ranges::sort(order);
  double corrected = 0;
  int divisor = 0;
  for (int i = 0; i < std::ssize(order); ++i) {
    // Holm's procedure stops at the first effect that is not significant, so
    // the later intervals keep that one's confidence level.
    if (corrected < kAlpha) divisor = order.size() - i;
    Effect& effect = *order[i].second;
    effect.p = corrected =
        std::clamp(order[i].first * (order.size() - i), corrected, 1.0);
    effect.half_width = effect.statistic.HalfWidth(kAlpha / divisor);
  }
}

}  // namespace

std::vector<Effect> GridEffects(
    const std::vector<int>& sizes,
    const std::vector<std::vector<double>>& results) {
  const auto conditions = Combinations(sizes);
  const stats::Statistic noise = PooledNoise(results);
  std::vector<Effect> effects;
  for (const std::vector<int>& levels : conditions) {
    if (Order(levels) == 0) continue;
    stats::Statistic effect{.degrees = noise.degrees};
    double squares = 0;
    for (size_t c = 0; c < conditions.size(); ++c) {
      const double weight = Weight(sizes, levels, conditions[c]);
      squares += weight * weight;
      for (const std::vector<double>& seed : results) {
        effect.value += weight * seed[c] / results.size();
      }
    }
    effect.error = noise.error * std::sqrt(squares / results.size());
    effects.push_back({levels, effect});
  }
  std::ranges::stable_sort(effects, {}, [](const Effect& effect) {
    std::vector<int> key = {Order(effect.levels)};
    for (const int level : effect.levels) key.push_back(level == 0);
    return key;
  });
  Correct(effects);
  return effects;
}

absl::StatusOr<std::vector<Effect>> SampleEffects(
    const std::vector<int>& sizes,
    const std::vector<std::vector<double>>& settings,
    const std::vector<double>& results) {
  std::vector<Effect> effects;
  const int n = results.size();
  Eigen::MatrixXd x = Eigen::MatrixXd::Ones(n, 1);
  for (size_t f = 0; f < sizes.size(); ++f) {
    for (int level = 1; level < std::max(sizes[f], 2); ++level) {
      effects.push_back({std::vector<int>(sizes.size())});
      effects.back().levels[f] = level;
      x.conservativeResize(n, x.cols() + 1);
      for (int c = 0; c < n; ++c) {
        x(c, x.cols() - 1) =
            sizes[f] == 0 ? settings[c][f] : settings[c][f] == level;
      }
    }
  }
  const Eigen::LLT<Eigen::MatrixXd> normal(x.transpose() * x);
  const int degrees = n - x.cols();
  if (degrees < 1 || normal.info() != Eigen::Success ||
      normal.rcond() < 1e-10) {
    return absl::FailedPreconditionError(
        "the scored conditions are too few, or too alike, to tell the factors "
        "apart");
  }
  const Eigen::Map<const Eigen::VectorXd> y(results.data(), n);
  const Eigen::MatrixXd inverse =
      normal.solve(Eigen::MatrixXd::Identity(x.cols(), x.cols()));
  const Eigen::VectorXd slopes = inverse * (x.transpose() * y);
  const double variance =
      std::max((y - x * slopes).squaredNorm() / degrees, kRounding);
  for (int i = 1; i < x.cols(); ++i) {
    effects[i - 1].statistic = {slopes[i], std::sqrt(variance * inverse(i, i)),
                                degrees};
  }
  Correct(effects);
  return effects;
}

}  // namespace temper::client
