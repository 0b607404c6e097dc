// Small builders for JSON Schema.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/json_file.h"

namespace temper::formats {

Json NumberSchema(double min, std::optional<double> max = std::nullopt);
Json IntegerSchema(int64_t min, int64_t max);
Json TextSchema(size_t max_length);
Json ChoiceSchema(const std::vector<std::string>& words);
Json ListSchema(const Json& item);
Json EitherSchema(const Json& first, const Json& second);
Json NullableSchema(const Json& schema);

// An object with no other keys than `properties`.
Json MapSchema(const Json& properties,
               const std::vector<std::string>& required = {});

}  // namespace temper::formats
