// A DeltaProduct network that reads a word and gives a matrix, two rows larger
// than the group's.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/model/named_tensors.h"
#include "worker/tasks/group_composition/group.h"

namespace temper {

struct Composer {
  // Adds the untrained weights.
  void Initialize();

  // Of words of one depth. [words, dimension + 2, dimension + 2]
  at::Tensor Outputs(const std::vector<GroupWord>& words) const;

  // The sum of 1 less each output's cosine with blockdiag(the word's product,
  // I).
  at::Tensor Loss(const std::vector<GroupWord>& words) const;

  Group group;
  int64_t factors = 2;  // Steps of the delta rule for each token.
  double beta_max = 2;  // Above 1, a step can reflect the state.
  NamedTensors tensors;
};

}  // namespace temper
