// Elapsed time on the steady clock, which setting the date does not move.
#pragma once

#include <chrono>

#include "absl/time/time.h"

namespace temper::ops {

// Runs from when it is made.
class Stopwatch {
 public:
  absl::Duration Elapsed() const {
    return absl::FromChrono(std::chrono::steady_clock::now() - start_);
  }
  double Seconds() const { return absl::ToDoubleSeconds(Elapsed()); }
  void Restart() { start_ = std::chrono::steady_clock::now(); }

 private:
  std::chrono::steady_clock::time_point start_ =
      std::chrono::steady_clock::now();
};

}  // namespace temper::ops
