// A DeltaProduct network that reads a word and gives a matrix, two rows larger
// than the group's.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/runner/experiments/group_composition/group.h"
#include "worker/runner/model/named_tensors.h"

namespace temper::experiments::group_composition {

struct Composer {
  // Adds the untrained weights.
  void Initialize();

  // The words must have equal length. [words, dimension + 2, dimension + 2]
  at::Tensor Outputs(const std::vector<GroupWord>& words) const;

  // The sum over words of 1 - cos(output, blockdiag(the word's product, I)).
  at::Tensor Loss(const std::vector<GroupWord>& words) const;

  Group group;
  int64_t factors = 2;  // Steps of the delta rule for each token.
  double beta_max = 2;  // Above 1, a step can reflect the state.
  model::NamedTensors tensors;
};

}  // namespace temper::experiments::group_composition
