// Grading replies that should be JSON.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/json_file.h"

namespace temper::score {

// `text` as a JSON object or list. With `fenced`, it may be in a code fence.
std::optional<Json> ReplyJson(std::string_view text, bool fenced);

// The metric of one field: "Order ID" has field_order_id.
std::string FieldMetric(std::string_view field);

struct JsonMatch {
  // The metrics of one reply: accuracy, json_valid, json_fields, json_schema if
  // there is a schema, and each of `field_metrics`. `answer` must be JSON.
  absl::StatusOr<std::map<std::string, double>> Grade(
      std::string_view reply, std::string_view answer) const;

  // Whether `value` matches the schema. INVALID_ARGUMENT for a bad schema.
  absl::StatusOr<bool> Fits(const Json& value) const;

  std::vector<std::string>
      fields;  // Those that count. If none, all the answer's.
  std::vector<std::string> field_metrics;
  std::string schema;
};

}  // namespace temper::score
