#include "common/base/json_file.h"

#include "common/base/status.h"

namespace temper {

namespace {

constexpr int kMaxDepth = 100;

// Copying or printing a deeper value would overflow the stack.
bool IsTooDeep(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size() && depth <= kMaxDepth; ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (!quoted) depth += int{c == '[' || c == '{'} - int{c == ']' || c == '}'};
  }
  return depth > kMaxDepth;
}

}  // namespace

absl::StatusOr<Json> ParseJsonObject(std::string_view text,
                                     std::string_view where) {
  if (IsTooDeep(text)) {
    return BadInput(where, ": nested deeper than the limit of ", kMaxDepth);
  }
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
