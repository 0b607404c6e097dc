// The matching game: learn hidden groups of words from some of their pairings,
// and keep your preferences. docs/method.md defines it.
#pragma once

#include <memory>

#include "worker/runner/task/task.h"

namespace temper::tasks::matching_game {

std::shared_ptr<const task::Task> MakeMatchingGame();

}  // namespace temper::tasks::matching_game
