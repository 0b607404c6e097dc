// The planner's surrogate model: Gaussian process regression on noisy scores.
#pragma once

#include <memory>
#include <vector>

#include "client/plan/space.h"

namespace temper::client {

struct Trial {
  Point point;
  double merit = 0;  // A mean of scores, negated where lower is better.
  int runs = 1;
  bool below_floor = false;  // Then `merit` is a penalty, and no score.
};

struct Posterior {
  double mean = 0;
  // The posterior standard deviation, excluding run-to-run noise.
  double deviation = 0;
};

// A Matérn 5/2 kernel, with a length scale for each dimension. The length
// scales and the signal and noise variances are MAP estimates under weak
// priors. Fitting takes time cubic in the number of trials.
class Surrogate {
 public:
  // `pending` points are assumed to score their posterior mean, which shrinks
  // the variance near them as their runs will (the "kriging believer" rule).
  Surrogate(const Space& space, const std::vector<Trial>& trials,
            const std::vector<Point>& pending = {});
  ~Surrogate();

  std::vector<Posterior> Predict(const std::vector<Point>& points) const;

  // The standard deviation of one run's score.
  double noise() const;

 private:
  struct Fit;
  std::unique_ptr<Fit> fit_;
};

}  // namespace temper::client
