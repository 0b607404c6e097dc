#include "worker/runner/train/optimizer/schedule.h"

#include <cmath>
#include <numbers>

namespace temper::train {

double LearningRate(const v1::Recipe& recipe, int step) {
  // 0.07 x 100 is a hair above 7 in floating point.
  const double warmup = std::ceil(recipe.warmup() * recipe.steps() - 1e-9);
  if (step < warmup) return recipe.lr() * step / warmup;
  const double done = (step - warmup) / (recipe.steps() - warmup);
  if (recipe.schedule() == "constant") return recipe.lr();
  if (recipe.schedule() == "linear") return recipe.lr() * (1 - done);
  return recipe.lr() * (1 + std::cos(std::numbers::pi * done)) / 2;
}

}  // namespace temper::train
