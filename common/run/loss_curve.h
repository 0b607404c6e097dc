// A run's losses, thinned to as many points as a plot needs.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "temper/v1/run.pb.h"

namespace temper::run {

inline constexpr int kMostCurvePoints = 200;

// Averages the losses of a run of `total` steps over equal stretches.
class CurveBuilder {
 public:
  explicit CurveBuilder(int64_t total)
      : stretch_(std::max<int64_t>(
            (total + kMostCurvePoints - 1) / kMostCurvePoints, 1)) {}

  // Steps count from 1. One that is not after the last is ignored, and so is a
  // loss that is not finite.
  void Add(int64_t step, double loss) {
    const int last = curve_.steps_size() - 1;
    if (!std::isfinite(static_cast<float>(loss)) ||
        (last >= 0 && step <= curve_.steps(last))) {
      return;
    }
    if (last < 0 ||
        (step - 1) / stretch_ != (curve_.steps(last) - 1) / stretch_) {
      curve_.add_steps(0);
      curve_.add_losses(0);
      sum_ = count_ = 0;
    }
    *curve_.mutable_steps()->rbegin() = step;
    *curve_.mutable_losses()->rbegin() = (sum_ += loss) / ++count_;
  }

  const v1::LossCurve& curve() const { return curve_; }

 private:
  int64_t stretch_;
  double sum_ = 0;
  double count_ = 0;
  v1::LossCurve curve_;
};

}  // namespace temper::run
