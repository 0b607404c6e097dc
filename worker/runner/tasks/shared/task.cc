#include "worker/runner/tasks/shared/task.h"

#include "common/base/status.h"
#include "common/spec/recipe_option.h"

namespace temper::tasks {

const v1::OptionValue& TaskContext::RecipeOption(
    const std::string& name) const {
  return spec::RecipeOption(campaign.task(), recipe, name);
}

text::ChatOptions ChatOptionsOf(const v1::ChatSettings& chat) {
  return {chat.date(),         chat.thinking(), chat.corrects_spaces(),
          chat.own_template(), chat.system(),   chat.tools()};
}

TaskContext TaskContext::With(const v1::Campaign& other) const {
  return {other,     recipe,   attachments,  base_model, folder,
          placement, progress, base_weights, relatives};
}

text::ChatOptions TaskContext::Chat() const {
  return ChatOptionsOf(campaign.chat());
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
