// How near each new layer comes to the attention that it replaced.
#pragma once

#include <map>
#include <vector>

#include "common/base/progress.h"
#include "worker/runner/model/named_tensors.h"
#include "worker/runner/model/prefix_tree.h"
#include "worker/runner/model/weights.h"
#include "worker/runner/text/rows.h"

namespace temper::experiments::linearize {

struct Traffic {
  at::Tensor in;  // [nodes, hidden size]
  at::Tensor out;
};

// The token mixer's input and output in `model`, at each layer that `tensors`
// replaces. Without gradients.
std::map<int, Traffic> Observe(const model::Weights& model,
                               const model::NamedTensors& tensors,
                               const model::PrefixTree& tree);

// Mean cosine similarity with the teacher's output, over tokens.
struct Diagnosis {
  double capacity = 0;     // Given the teacher's input.
  double compounding = 0;  // Given the hybrid's.
};

std::map<int, Diagnosis> Diagnose(const model::Weights& teacher,
                                  const model::Weights& hybrid,
                                  const model::NamedTensors& tensors,
                                  const std::vector<text::Sequence>& texts,
                                  const ProgressFn& progress);

}  // namespace temper::experiments::linearize
