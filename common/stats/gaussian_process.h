// Gaussian process regression of noisy scores on settings. The board, pruning,
// the planner and `analyze` all learn from it how like recipes score alike.
#pragma once

#include <memory>
#include <vector>

namespace temper::stats {

// What a coordinate of a point means.
enum class Axis {
  kRange,    // A place from 0 to 1, or kInactive.
  kChoice,   // Any number, which only equals another or does not.
  kLineage,  // A choice that is expected to matter little.
  kIgnored,
};
using Axes = std::vector<Axis>;

using Point = std::vector<double>;
// The coordinate of a setting that does not apply.
inline constexpr double kInactive = -1;

struct Observation {
  bool operator==(const Observation&) const = default;

  Point point;
  double value = 0;
  double noise_share = 1;  // Of one run's noise variance: 1/2 for two runs.
};

struct Posterior {
  double mean = 0;
  // The posterior standard deviation, excluding run-to-run noise.
  double deviation = 0;
};

// The logarithms of each axis's length scale, of the signal variance and of the
// noise variance. The variances are shares of the observed values' variance.
struct Hyperparameters {
  // With more axes, it expects longer length scales.
  static Hyperparameters Guess(const Axes& axes, double signal, double noise);

  std::vector<double> logs;
};

// The MAP estimate, under weak log-normal priors around `prior`. A search that
// has a `start` near the answer takes fewer steps.
Hyperparameters LearnHyperparameters(
    const Axes& axes, const std::vector<Observation>& observations,
    const Hyperparameters& prior, const Hyperparameters* start = nullptr);

// A Matérn 5/2 kernel and a constant mean. Fitting takes time cubic in the
// number of observations, of which there must be one or more.
class GaussianProcess {
 public:
  GaussianProcess(const Axes& axes,
                  const std::vector<Observation>& observations,
                  const Hyperparameters& hyperparameters);
  ~GaussianProcess();

  // Takes these points to score their posterior mean, which shrinks the
  // variance near them as their runs will (the "kriging believer" rule).
  void Believe(const std::vector<Point>& pending);

  std::vector<Posterior> Predict(const std::vector<Point>& points) const;
  // Far quicker than Predict, when there are many observations.
  std::vector<double> Means(const std::vector<Point>& points) const;

  // What all the other observations say of each one's point.
  std::vector<Posterior> LeaveOneOut() const;

  // The covariance of the function's means over groups of points.
  std::vector<std::vector<double>> CovarianceOfMeans(
      const std::vector<std::vector<Point>>& groups) const;

  // The log marginal likelihood, up to a constant of the observations.
  double LogLikelihood() const;

  // The standard deviation of one run's score.
  double noise() const;

 private:
  struct Fit;
  std::unique_ptr<Fit> fit_;
};

// At most `count` of `all`, evenly spaced.
template <typename T>
std::vector<T> Thinned(const std::vector<T>& all, size_t count) {
  if (all.size() <= count) return all;
  std::vector<T> some;
  some.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    some.push_back(all[i * all.size() / count]);
  }
  return some;
}

}  // namespace temper::stats
