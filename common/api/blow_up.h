// Training that blew up without reaching NaN, and so still got a score.
#pragma once

#include <string_view>

#include "temper/v1/run.pb.h"

namespace temper::api {

inline constexpr std::string_view kBlewUp =
    "training blew up: the weights moved by over 10 times their own norm";

// Judged by the metric weight_drift, so false for a task without it. Replacing
// every weight with a fresh random one would give a drift of about 1.4.
inline bool BlewUp(const v1::Outcome& outcome) {
  const auto drift = outcome.metrics().find("weight_drift");
  return drift != outcome.metrics().end() && drift->second > 10;
}

}  // namespace temper::api
