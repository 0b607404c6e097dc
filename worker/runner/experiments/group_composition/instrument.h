// Measures whether a model's outputs represent a group's elements, up to a
// change of basis and scale.
#pragma once

#include <vector>

#include "worker/runner/experiments/group_composition/group.h"

namespace temper::experiments::group_composition {

inline constexpr int kWordsADepth = 50;

struct Reading {
  // The accuracy on the last 20 words of a fit to the first 30.
  double recovery = 0;
  double effective_rank = 0;
};

// Takes the model's outputs for kWordsADepth words, and the words' true
// products, which may be smaller matrices. docs/studies.md has the
// method.
Reading ReadOutputs(const std::vector<Matrix>& outputs,
                    const std::vector<Matrix>& products);

}  // namespace temper::experiments::group_composition
