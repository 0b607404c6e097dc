// Progress reports from long-running work.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace temper {

struct Progress {
  std::string_view stage;
  int64_t done = 0;
  int64_t total = 0;  // 0 if unknown.
  std::optional<double> loss;
  double tokens_per_second = 0;  // 0 if unknown.
};

// Cheap enough to call at every step.
using ProgressFn = std::function<void(const Progress&)>;

inline void IgnoreProgress(const Progress& /*progress*/) {}

}  // namespace temper
