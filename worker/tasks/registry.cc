#include "common/input/task_options.h"
#include "worker/tasks/ablation/ablation.h"
#include "worker/tasks/group_composition/group_composition.h"
#include "worker/tasks/linearize/linearize.h"
#include "worker/tasks/matching_game/matching_game.h"
#include "worker/tasks/questions/questions.h"
#include "worker/tasks/task.h"

namespace temper {
namespace {

KnownTask Register(std::string_view name, std::shared_ptr<const Task> task) {
  return {FindTask(BuiltInTasks(), name).value(), std::move(task)};
}

}  // namespace

std::vector<KnownTask> RegisteredTasks() {
  return {
      Register("matching-game", MakeMatchingGame()),
      Register("questions", MakeQuestionsTask()),
      Register("group-composition", MakeGroupComposition()),
      Register("linearize", MakeLinearize()),
      Register("ablation", MakeAblation()),
  };
}

}  // namespace temper
