// A model family: what one `model_type` of config.json means. Each is one file
// in this folder, and nothing else has to name it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ATen/core/Tensor.h"
#include "absl/status/status.h"
#include "common/base/json_file.h"
#include "worker/runner/model/config.h"
#include "worker/runner/model/layer.h"

namespace temper::model {

struct Family {
  std::string_view model_type;
  // Fills in all of `config` but its family, with the list of tensors.
  // INVALID_ARGUMENT for any setting that `block` would not honour. May throw
  // nlohmann's exceptions for a mistyped key.
  absl::Status (*configure)(const Json& json, DecoderConfig& config);
  // One layer: [nodes, hidden size] to [its outputs, hidden size].
  at::Tensor (*block)(const Layer& layer, at::Tensor x);
  // The norm before the LM head. `model` takes full tensor names.
  at::Tensor (*final_norm)(const Layer& model, const at::Tensor& x);
};

// A constant of this type, at namespace scope, registers its family.
struct RegisterFamily {
  explicit RegisterFamily(const Family& family) noexcept;
};

// Null if there is none of that name.
const Family* FindFamily(std::string_view model_type);

// Sorted.
std::vector<std::string> FamilyNames();

// The value of `key`, or `otherwise` if it is absent or null.
template <typename T>
T ConfigValue(const Json& json, const char* key, const T& otherwise) {
  const Json& value = Member(json, key);
  return value.is_null() ? otherwise : value.get<T>();
}

// INVALID_ARGUMENT: "KEY: VALUE is not supported", and the hint.
absl::Status Unsupported(const Json& json, const char* key,
                         std::string_view hint = "");

}  // namespace temper::model
