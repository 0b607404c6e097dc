// Whether a model's outputs hold a group's elements, in whatever basis and
// scale.
#pragma once

#include <vector>

#include "worker/tasks/group_composition/group.h"

namespace temper {

inline constexpr int kWordsADepth = 50;

struct Reading {
  double recovery = 0;  // The share of the last 20 words that the fit on the
                        // first 30 gets right.
  double effective_rank = 0;
};

// For kWordsADepth words: what the model gave, which may be larger, and their
// true products. docs/group-composition.md has the method.
Reading ReadOutputs(const std::vector<Matrix>& outputs,
                    const std::vector<Matrix>& products);

}  // namespace temper
