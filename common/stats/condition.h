// The language of a hypothesis's conditions:
//
//   clears and not (tuned.score - 0.5 * plain.score < 0.1 or other_test)
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace temper::stats {

// A number, or a number times a metric of an arm.
struct Term {
  double factor = 1;
  std::string arm;     // Empty if the condition names none.
  std::string metric;  // Empty for a plain number.
};

struct Condition {
  enum class Kind { kBar, kTest, kNot, kAnd, kOr };

  Kind kind = Kind::kBar;
  std::string text;  // A comparison as written, or a test's name.
  std::vector<Condition> parts;
  // kBar is a comparison of two sums.
  std::vector<Term> left;
  std::string relation;  // "<", "<=", ">" or ">="
  std::vector<Term> right;
};

// INVALID_ARGUMENT says what was expected, and where.
absl::StatusOr<Condition> ParseCondition(std::string_view text);

// Whether `name` can name an arm or a test.
bool IsConditionName(std::string_view name);

}  // namespace temper::stats
