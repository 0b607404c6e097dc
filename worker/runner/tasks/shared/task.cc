#include "worker/runner/tasks/shared/task.h"

#include "common/base/status.h"
#include "common/spec/recipe_option.h"

namespace temper::tasks {

const v1::OptionValue& TaskContext::RecipeOption(
    const std::string& name) const {
  return spec::RecipeOption(campaign.task(), recipe, name);
}

text::ChatOptions TaskContext::Chat() const {
  const v1::ChatSettings& chat = campaign.chat();
  return {chat.date(), chat.thinking(), chat.corrects_spaces(),
          chat.own_template()};
}

absl::StatusOr<text::RowEncoder> TaskContext::Encoder() const {
  return text::RowEncoder::Load(base_model, Chat());
}

absl::StatusOr<nlohmann::ordered_json> Task::Describe(
    const TaskContext& context, const Problem& /*problem*/) const {
  return BadInput(
      context.campaign.task().name(),
      " does not generate its problem from a seed, so it has no topology");
}

}  // namespace temper::tasks
