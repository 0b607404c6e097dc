// What trains when a task replaces the attention of some layers. The runner
// acts on this, and the memory estimate counts it.
#pragma once

#include <vector>

#include "common/spec/weight_list.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

// `count` of `layers`, evenly spaced.
std::vector<int> SpreadLayers(int count, int layers);

// The layers that the recipe names, or else as many as it asks for, evenly
// spaced. Empty if the task replaces none.
std::vector<int> ReplacedLayers(const v1::TaskSpec& task,
                                const v1::Recipe& recipe,
                                const v1::DecoderShape& shape);

// The tensors that the task declares for the new layer that stands in for
// `layer`.
std::vector<WeightInfo> ListNewWeights(const v1::TaskSpec& task,
                                       const v1::DecoderShape& shape,
                                       int layer);

// Whether `weight` gets an adapter. Adapters start at the first `replaced`
// layer, and never go on replaced attention.
bool IsAdapted(const v1::TaskSpec& task, const v1::Recipe& recipe,
               const std::vector<int>& replaced, const WeightInfo& weight);

}  // namespace temper::spec
