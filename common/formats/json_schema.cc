#include "common/formats/json_schema.h"

namespace temper::formats {

Json NumberSchema(double min, std::optional<double> max) {
  Json json = {{"type", "number"}, {"minimum", min}};
  if (max) json["maximum"] = *max;
  return json;
}

Json IntegerSchema(int64_t min, int64_t max) {
  return {{"type", "integer"}, {"minimum", min}, {"maximum", max}};
}

Json TextSchema(size_t max_length) {
  return {{"type", "string"}, {"maxLength", max_length}};
}

Json ChoiceSchema(const std::vector<std::string>& words) {
  return {{"enum", words}};
}

Json ListSchema(const Json& item) {
  return {{"type", "array"}, {"items", item}};
}

Json EitherSchema(const Json& first, const Json& second) {
  return {{"anyOf", Json::array({first, second})}};
}

Json MapSchema(const Json& properties,
               const std::vector<std::string>& required) {
  Json json = {{"type", "object"},
               {"properties", properties},
               {"additionalProperties", false}};
  if (!required.empty()) json["required"] = required;
  return json;
}

Json NullableSchema(const Json& schema) {
  return EitherSchema(schema, {{"type", "null"}});
}

}  // namespace temper::formats
