// A user's table of any size, as JSON Lines, a JSON list or CSV, one record at
// a time.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "common/files.h"
#include "common/json_file.h"

namespace temper {

inline constexpr size_t kMaxRecordBytes = 4 << 20;

// How to tell a CSV's heading from a title above it.
struct Columns {
  std::function<bool(const Json& record)> suffice;  // Looks at its keys.
  std::string expected;                             // In words.
};

// A record's keys are as KeyName spells them, and none is null or an empty
// cell.
using TakeRecord =
    std::function<absl::Status(const Json& record, int64_t line)>;

// Gives `take` every record. INVALID_ARGUMENT, from here or from `take`, starts
// with the file's name and the line. So does a file with no record.
absl::Status ReadRecords(const Path& path, const Columns& columns,
                         const TakeRecord& take);

// The record's value under the first of `keys` that it has, or null.
const Json& FirstOf(const Json& record,
                    std::initializer_list<std::string_view> keys);

// A cell that holds JSON as that, and any other value as it is.
Json Unquoted(const Json& value);

// Text as it is, and a number or a switch as written. Otherwise empty.
std::string TextOf(const Json& value);

}  // namespace temper
