// A record's answer, and the choices that it may point into.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/formats/record.h"

namespace temper::data {

// The ways in which an answer may name a choice.
enum class Way : uint8_t { kText, kLetter, kFromZero, kFromOne };

struct Answer {
  // INVALID_ARGUMENT if the ways that fit, of those in `common`, disagree. With
  // none in common, all count.
  absl::StatusOr<std::string> Resolve(const std::set<Way>& common) const;

  std::vector<std::string> texts;  // With choices, one, as it was written.
  std::vector<std::string> choices;
  std::map<Way, int> readings;  // The choice that each way gives.
  // How its choices are numbered, which settles a doubt.
  std::optional<Way> numbering;
};

// Whether the keys include an answer's.
bool HasAnswer(const Json& keys);

// Whether the record lists choices, or has columns of them.
bool HasChoices(const Json& record);

// The choices may repeat.
absl::StatusOr<Answer> TakeAnswer(formats::Record& record);

}  // namespace temper::data
