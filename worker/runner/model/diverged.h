// Training that left the finite numbers, which counts as the recipe's fault.
#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace temper::model {

inline absl::Status DivergedError(std::string_view message) {
  return absl::OutOfRangeError(message);
}
inline bool IsDiverged(const absl::Status& status) {
  return absl::IsOutOfRange(status);
}

}  // namespace temper::model
