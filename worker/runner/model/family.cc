#include "worker/runner/model/family.h"

#include <map>

#include "common/base/status.h"

namespace temper::model {
namespace {

std::map<std::string_view, Family>& Families() {
  static auto* const families = new std::map<std::string_view, Family>;
  return *families;
}

}  // namespace

RegisterFamily::RegisterFamily(const Family& family) noexcept {
  Families().emplace(family.model_type, family);
}

const Family* FindFamily(std::string_view model_type) {
  const auto found = Families().find(model_type);
  return found == Families().end() ? nullptr : &found->second;
}

std::vector<std::string> FamilyNames() {
  std::vector<std::string> names;
  for (const auto& [name, family] : Families()) names.emplace_back(name);
  return names;
}

Json WithDefaults(const Json& json, std::string_view defaults) {
  Json merged = Json::parse(defaults);
  merged.update(json);
  return merged;
}

absl::StatusOr<int64_t> ConfigSize(const Json& json, const char* key,
                                   int64_t most) {
  const auto size = ConfigValue<int64_t>(json, key, 0);
  if (size >= 1 && size <= most) return size;
  return BadInput(key, " is missing or out of range");
}

absl::Status RefuseIfSet(const Json& json,
                         std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    const Json& value = Member(json, key);
    if (!value.is_null() && value != false && value != 0) {
      return Unsupported(json, key);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int>> ReadLayerTypes(const Json& json,
                                                const char* other, int period) {
  ASSIGN_OR_RETURN(const int64_t layers, ConfigSize(json, "num_hidden_layers"));
  const Json& listed = Member(json, "layer_types");
  std::vector<int> types(layers);
  for (int i = 0; i < layers; ++i) {
    if (listed.is_null()) {
      types[i] = int{period < 1 || (i + 1) % period != 0};
    } else if (listed.at(i) == other) {
      types[i] = 1;
    } else if (listed.at(i) != "full_attention") {
      return Unsupported(json, "layer_types");
    }
  }
  return types;
}

absl::Status Unsupported(const Json& json, const char* key,
                         std::string_view hint) {
  return BadInput(key, ": ", DumpJson(Member(json, key)).substr(0, 80),
                  " is not supported", hint);
}

}  // namespace temper::model
