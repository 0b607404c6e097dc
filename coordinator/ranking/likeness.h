// What the other recipes' first runs say of each recipe, by how alike their
// settings and lineage are.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "common/stats/settings_table.h"
#include "coordinator/ranking/evidence.h"

namespace temper::coordinator {

// Adds axes that make a recipe like its parent, its siblings and its family.
void AddLineage(std::span<const Evidence> recipes, stats::Layout& layout);

// Remembers its latest work, which replicates do not change. What it returns
// depends only on its arguments. Not thread-safe.
class Likeness {
 public:
  // By recipe, a hint that does not rest on that recipe's own runs. Empty if
  // like recipes do not score alike.
  const std::vector<Hint>& Predict(std::span<const Evidence> recipes,
                                   const stats::Layout& layout,
                                   const RankingRules& rules);

 private:
  void Learn(const stats::Axes& axes, std::vector<stats::Observation> seen);

  stats::Axes axes_;
  std::vector<stats::Observation> learned_from_;
  std::optional<stats::Hyperparameters> hyperparameters_;
  std::vector<stats::Observation> predicted_from_;
  std::vector<Hint> predictions_;
};

}  // namespace temper::coordinator
