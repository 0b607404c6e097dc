// The learning rate over a run.
#pragma once

#include "temper/v1/recipe.pb.h"

namespace temper::train {

// The rate at `step`, from 0. As in Transformers, a warm-up starts from 0.
double LearningRate(const v1::Recipe& recipe, int step);

}  // namespace temper::train
