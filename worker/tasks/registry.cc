#include "common/input/task_options.h"
#include "worker/tasks/matching_game/matching_game.h"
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
  };
}

}  // namespace temper
