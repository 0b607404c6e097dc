// A Gaussian process over a space: what noisy scores say of the true ones.
#pragma once

#include <memory>
#include <vector>

#include "client/plan/space.h"

namespace temper {

struct Trial {
  Point point;
  double merit = 0;  // A mean of scores, negated where lower is better.
  int runs = 1;
};

struct Belief {
  double mean = 0;
  double deviation = 0;  // Of the true merit, without a run's noise.
};

// A Matérn 5/2 kernel, with a length for each dimension. The lengths, the
// signal and the noise are the likeliest under weak priors. Time is cubic in
// the trials.
class Surrogate {
 public:
  // `pending` points are taken to score as expected, so that no more doubt is
  // left there than their runs will leave.
  Surrogate(const Space& space, const std::vector<Trial>& trials,
            const std::vector<Point>& pending = {});
  ~Surrogate();

  std::vector<Belief> Predict(const std::vector<Point>& points) const;

  // The deviation of one run.
  double noise() const;

 private:
  struct Fit;
  std::unique_ptr<Fit> fit_;
};

}  // namespace temper
