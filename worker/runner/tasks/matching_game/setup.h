// A campaign's options and data files, made into one run's game and panel.
#pragma once

#include <string>
#include <vector>

#include "worker/runner/score/panel/panel_plan.h"
#include "worker/runner/task/task.h"
#include "worker/runner/tasks/matching_game/game.h"
#include "worker/runner/text/rows.h"

namespace temper::tasks::matching_game {

struct GameSetup {
  // A data file is the campaign's, or else the base model's, or else built in.
  static absl::StatusOr<GameSetup> Draw(const task::TaskContext& context,
                                        const task::Problem& problem);

  // The training edges' facts, in each of the recipe's formats and sentences.
  absl::StatusOr<std::vector<text::Row>> TrainingRows(
      const v1::Recipe& recipe) const;

  // The facts of `edges` in the sentences that never train.
  std::vector<Question> Questions(const std::vector<Edge>& edges) const;

  std::vector<Category> pool;
  Sentences sentences;
  Topology topology;
  std::vector<Category> groups;
  score::PanelPool panel_pool;
  score::PanelPlan panel;
};

}  // namespace temper::tasks::matching_game
