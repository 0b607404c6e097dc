#include "worker/runner/model/arch/family.h"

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

absl::Status Unsupported(const Json& json, const char* key,
                         std::string_view hint) {
  return BadInput(key, ": ", DumpJson(Member(json, key)).substr(0, 80),
                  " is not supported", hint);
}

}  // namespace temper::model
