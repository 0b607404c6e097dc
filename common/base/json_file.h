// JSON that programs wrote, read and written without exceptions.
#pragma once

#include <string>

#include "common/base/files.h"
#include "nlohmann/json.hpp"

namespace temper {

using Json = nlohmann::ordered_json;

// INVALID_ARGUMENT, naming `where`, unless `text` is one JSON object.
absl::StatusOr<Json> ParseJsonObject(std::string_view text,
                                     std::string_view where);
absl::StatusOr<Json> ReadJsonObject(const Path& path);

// Null if `object` is not an object or lacks `key`.
const Json& Member(const Json& object, std::string_view key);

// `value`, or else null.
inline Json If(bool present, Json value) {
  return present ? std::move(value) : Json();
}

// Always valid JSON: bad UTF-8 is replaced, and NaN is null.
std::string DumpJson(const Json& json, int indent = -1);

}  // namespace temper
