#include "worker/tasks/task.h"

#include <algorithm>

#include "absl/log/absl_check.h"
#include "common/status.h"

namespace temper {

const v1::OptionValue& TaskContext::Lever(const std::string& name) const {
  if (const auto set = recipe.options().find(name);
      set != recipe.options().end()) {
    return set->second;
  }
  const auto& specs = campaign.task().recipe_options();
  const auto spec = std::ranges::find(specs, name, &v1::OptionSpec::name);
  ABSL_CHECK(spec != specs.end()) << name;
  return spec->default_value();
}

absl::StatusOr<nlohmann::ordered_json> Task::Describe(
    const TaskContext& context, const Problem& /*problem*/) const {
  return BadInput(context.campaign.task().name(),
                  " draws no problem, so it has no topology");
}

}  // namespace temper
