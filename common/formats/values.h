// Typed values from a document's nodes, in any common spelling. Every error is
// INVALID_ARGUMENT and names the line, the value found and what was expected.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "common/formats/document.h"

namespace temper::formats {

// Takes 1e-4, 0.0001, 1_000 and "16" alike. The bounds are inclusive.
absl::StatusOr<double> ReadNumber(const Node& node, double min, double max);
absl::StatusOr<int64_t> ReadInteger(const Node& node, int64_t min, int64_t max);

absl::StatusOr<std::string> ReadText(const Node& node, size_t max_bytes);

// true or false, yes or no, on or off.
absl::StatusOr<bool> ReadSwitch(const Node& node);

inline constexpr absl::Duration kCentury = absl::Hours(24 * 36'500);

// "16h", "1h 30m" or "2d".
std::optional<absl::Duration> ParseSpan(std::string_view written);
// The same, from a second to a century.
absl::StatusOr<absl::Duration> ReadSpan(const Node& node);

// One of `choices`, in any case, with dashes or underscores.
absl::StatusOr<std::string> ReadChoice(const Node& node,
                                       const std::vector<std::string>& choices);

// The items of a list, or of one value with commas between them. At least one.
absl::StatusOr<std::vector<Node>> ReadItems(const Node& node);

// The items of a list of distinct texts, at least `min_count` of them.
absl::StatusOr<std::vector<std::string>> ReadTexts(const Node& node,
                                                   size_t min_count);

// How to read one key of a map.
struct Field {
  std::string name;
  std::function<absl::Status(const Node&)> read;
};

// Reads the entries of the map `node` in the order of `fields`. A key with no
// value is as if absent. An unknown key is refused with a suggestion.
absl::Status ReadFields(const Node& node, const std::vector<Field>& fields);

// Refuses a map in which `name` has no value, showing `example` as the fix.
absl::Status RequireField(const Node& node, std::string_view name,
                          std::string_view example);

// Passes a value that was read to `store`, or returns its error.
template <typename T, typename Store>
absl::Status Then(absl::StatusOr<T> value, Store store) {
  if (!value.ok()) return value.status();
  store(*std::move(value));
  return absl::OkStatus();
}

}  // namespace temper::formats
