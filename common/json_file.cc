#include "common/json_file.h"

#include "common/status.h"

namespace temper {

absl::StatusOr<Json> ParseJsonObject(std::string_view text,
                                     std::string_view where) {
  try {
    Json json = Json::parse(text);
    if (json.is_object()) return json;
    return BadInput(where, ": expected a JSON object");
  } catch (const Json::exception& error) {
    return BadInput(where, ": not valid JSON: ", error.what());
  }
}

absl::StatusOr<Json> ReadJsonObject(const Path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  return ParseJsonObject(text, path.string());
}

const Json& Member(const Json& object, std::string_view key) {
  static const Json* const null = new Json;
  const auto found = object.find(key);
  return found == object.end() ? *null : *found;
}

std::string DumpJson(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace temper
