// Passing errors up with their context.
#pragma once

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace temper {

// Prefixes `status` with what was being done. Keeps its code.
absl::Status Annotate(const absl::Status& status, std::string_view doing);

template <typename T>
absl::StatusOr<T> Annotate(absl::StatusOr<T> value, std::string_view doing) {
  if (value.ok()) return value;
  return Annotate(value.status(), doing);
}

// INVALID_ARGUMENT: the user can fix this by changing their input.
template <typename... Pieces>
absl::Status BadInput(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// Prints a failure to standard error and returns the program's exit code:
// 0 for success, 2 for bad input, 1 otherwise.
int ReportExit(std::string_view program, const absl::Status& status);

}  // namespace temper

#define RETURN_IF_ERROR(expression)                               \
  do {                                                            \
    if (absl::Status status_of = (expression); !status_of.ok()) { \
      return status_of;                                           \
    }                                                             \
  } while (false)

#define TEMPER_JOIN_INNER(a, b) a##b
#define TEMPER_JOIN(a, b) TEMPER_JOIN_INNER(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TEMPER_ASSIGN(held, target, expression) \
  auto held = (expression);                     \
  if (!held.ok()) return held.status();         \
  target = *std::move(held)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, expression) \
  TEMPER_ASSIGN(TEMPER_JOIN(held_, __LINE__), target, expression)
