#include "worker/runner/commands/registry.h"

#include "common/spec/task_options.h"
#include "worker/runner/experiments/ablation/ablation.h"
#include "worker/runner/experiments/group_composition/group_composition.h"
#include "worker/runner/experiments/linearize/linearize.h"
#include "worker/runner/task/task.h"
#include "worker/runner/tasks/matching_game/matching_game.h"
#include "worker/runner/tasks/questions/questions.h"

namespace temper::commands {
namespace {

task::KnownTask Register(std::string_view name,
                         std::shared_ptr<const task::Task> task) {
  return {spec::FindTask(spec::BuiltInTasks(), name).value(), std::move(task)};
}

}  // namespace

std::vector<task::KnownTask> RegisteredTasks() {
  return {
      Register("matching-game", tasks::matching_game::MakeMatchingGame()),
      Register("questions", tasks::questions::MakeQuestionsTask()),
      Register("group-composition",
               experiments::group_composition::MakeGroupComposition()),
      Register("linearize", experiments::linearize::MakeLinearize()),
      Register("ablation", experiments::ablation::MakeAblation()),
  };
}

}  // namespace temper::commands
