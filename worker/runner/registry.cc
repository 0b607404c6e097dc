#include "worker/runner/registry.h"

#include "common/spec/task_options.h"
#include "worker/runner/tasks/ablation/ablation.h"
#include "worker/runner/tasks/group_composition/group_composition.h"
#include "worker/runner/tasks/linearize/linearize.h"
#include "worker/runner/tasks/matching_game/matching_game.h"
#include "worker/runner/tasks/questions/questions.h"
#include "worker/runner/tasks/shared/task.h"

namespace temper::runner {
namespace {

tasks::KnownTask Register(std::string_view name,
                          std::shared_ptr<const tasks::Task> task) {
  return {spec::FindTask(spec::BuiltInTasks(), name).value(), std::move(task)};
}

}  // namespace

std::vector<tasks::KnownTask> RegisteredTasks() {
  return {
      Register("matching-game", tasks::matching_game::MakeMatchingGame()),
      Register("questions", tasks::questions::MakeQuestionsTask()),
      Register("group-composition",
               tasks::group_composition::MakeGroupComposition()),
      Register("linearize", tasks::linearize::MakeLinearize()),
      Register("ablation", tasks::ablation::MakeAblation()),
  };
}

}  // namespace temper::runner
