// How near each new layer comes to the attention that it replaced.
#pragma once

#include <map>
#include <vector>

#include "common/progress.h"
#include "worker/model/named_tensors.h"
#include "worker/model/prefix_tree.h"
#include "worker/model/weights.h"
#include "worker/text/rows.h"

namespace temper {

struct Traffic {
  at::Tensor in;  // [nodes, width]
  at::Tensor out;
};

// What goes through `model` at the layers that `tensors` has. No gradient
// flows.
std::map<int, Traffic> Observe(const Weights& model,
                               const NamedTensors& tensors,
                               const PrefixTree& tree);

// Mean cosines with the teacher's output, over tokens.
struct Diagnosis {
  double capacity = 0;     // Given the teacher's input.
  double compounding = 0;  // Given the hybrid's.
};

std::map<int, Diagnosis> Diagnose(const Weights& teacher, const Weights& hybrid,
                                  const NamedTensors& tensors,
                                  const std::vector<Sequence>& texts,
                                  const ProgressFn& progress);

}  // namespace temper
