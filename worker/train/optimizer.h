// From a step's gradients to new weights: the anchor, clipping and the update.
#pragma once

#include <vector>

#include "temper/v1/recipe.pb.h"
#include "worker/train/collective.h"
#include "worker/train/objective.h"

namespace temper {

// AdamW's decay rates. No recipe sets them.
struct Betas {
  double first = 0.9;
  double second = 0.999;
};

class Optimizer {
 public:
  Optimizer(std::vector<Parameter> parameters, v1::Recipe recipe, Betas betas,
            Collective& ranks);

  // Sums the ranks' gradients, uses them and clears them. Diverged if they are
  // not finite.
  absl::Status Step(int step);

 private:
  struct State {
    at::Tensor value;
    at::Tensor anchor;  // The starting value, under L2-SP.
    at::Tensor mean;
    at::Tensor variance;
  };

  v1::Recipe recipe_;
  Betas betas_;
  Collective& ranks_;
  std::vector<State> states_;
};

}  // namespace temper
