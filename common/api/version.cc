#include "common/api/version.h"

namespace temper::api {

std::string_view Version() { return TEMPER_VERSION; }

bool IsSameRelease(std::string_view other) {
  const auto release = [](std::string_view version) {
    return version.substr(0, version.rfind('.'));
  };
  return other.empty() || release(other) == release(Version());
}

}  // namespace temper::api
