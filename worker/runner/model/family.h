// A model family: what one `model_type` of config.json means. Each is one file
// in arch/, and nothing else has to name it.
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
  // If it is the text model of a multimodal one: that one's model_type, and the
  // Transformers class for the text model alone.
  std::string_view multimodal_type;
  std::string_view text_class;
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

// `json`, with those keys of the JSON text `defaults` that it lacks. Published
// configs leave out what their Transformers class assumes.
Json WithDefaults(const Json& json, std::string_view defaults);

// The value of `key`. INVALID_ARGUMENT unless it is from 1 to `most`.
absl::StatusOr<int64_t> ConfigSize(const Json& json, const char* key,
                                   int64_t most = 1 << 22);

// INVALID_ARGUMENT if one of `keys` is anything but absent, null, false or 0.
absl::Status RefuseIfSet(const Json& json,
                         std::initializer_list<const char*> keys);

// By layer: 1 if `layer_types` has `other` for it, and 0 for "full_attention".
// Without that list, every `period`th layer is 0 and the others are 1.
absl::StatusOr<std::vector<int>> ReadLayerTypes(const Json& json,
                                                const char* other, int period);

// INVALID_ARGUMENT: "KEY: VALUE is not supported", and the hint.
absl::Status Unsupported(const Json& json, const char* key,
                         std::string_view hint = "");

}  // namespace temper::model
