#include "worker/tasks/task.h"

#include "common/lever.h"
#include "common/status.h"

namespace temper {

const v1::OptionValue& TaskContext::Lever(const std::string& name) const {
  return temper::Lever(campaign.task(), recipe, name);
}

absl::StatusOr<nlohmann::ordered_json> Task::Describe(
    const TaskContext& context, const Problem& /*problem*/) const {
  return BadInput(context.campaign.task().name(),
                  " draws no problem, so it has no topology");
}

}  // namespace temper
