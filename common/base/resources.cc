#include "common/base/resources.h"

#include <algorithm>

#include "absl/log/absl_check.h"

namespace temper {

std::string_view ResourceAt(std::string_view path) {
  const auto all = AllResources();
  const auto found = std::ranges::find(all, path, &Resource::path);
  ABSL_CHECK(found != all.end()) << path << " is not embedded";
  return found->content;
}

}  // namespace temper
