// A file of `id` and `score` rows: CSV as spreadsheets save it, or JSON Lines.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace temper::client {

inline constexpr size_t kMaxScoreFileBytes = 128 << 20;

// Scores by id. A score may have a decimal comma, or be a percentage, which is
// read as its fraction, or true or false. No row is passed over in silence:
// INVALID_ARGUMENT names the line of one that has no score or repeats an id.
absl::StatusOr<std::map<std::string, double>> ParseScoreFile(
    std::string_view name, std::string_view bytes);

}  // namespace temper::client
