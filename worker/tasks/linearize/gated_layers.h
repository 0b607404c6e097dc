// Gated DeltaNet layers (arXiv 2412.06464), to stand in for some of a decoder's
// attention.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/model/named_tensors.h"
#include "worker/model/weights.h"

namespace temper {

// Adds the weights of a layer that starts from the teacher's projections.
void AddGatedLayer(const Weights& teacher, int layer, NamedTensors& tensors);
bool HasGatedLayer(const NamedTensors& tensors, int layer);

// As a Mixer. A state cannot branch, so each path through the tree runs as a
// whole sequence.
at::Tensor GatedLayer(const NamedTensors& tensors, int layer,
                      const at::Tensor& x, const std::vector<int64_t>& parents);

// `teacher`, with the layers that `tensors` has. They must outlive it.
Weights Hybrid(Weights teacher, const NamedTensors& tensors);

}  // namespace temper
