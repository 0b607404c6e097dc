// Gated DeltaNet layers (arXiv 2412.06464), to stand in for some of a decoder's
// attention.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/runner/model/named_tensors.h"
#include "worker/runner/model/weights.h"

namespace temper::experiments::linearize {

// Adds the weights of a layer that starts from the teacher's projections.
void AddGatedLayer(const model::Weights& teacher, int layer,
                   model::NamedTensors& tensors);
bool HasGatedLayer(const model::NamedTensors& tensors, int layer);

// The layer's forward pass, as a model::Mixer. A recurrent state cannot branch,
// so each path through the tree runs as a whole sequence.
at::Tensor GatedLayer(const model::NamedTensors& tensors, int layer,
                      const at::Tensor& x, const std::vector<int64_t>& parents);

// `teacher`, with attention replaced at the layers that `tensors` has, and with
// `adapters`. `tensors` must outlive the result.
model::Weights Hybrid(const model::Weights& teacher,
                      const model::NamedTensors& tensors,
                      model::Adapters adapters = {});

}  // namespace temper::experiments::linearize
