// What trains when a task replaces the attention of some layers. The runner
// acts on this, and the memory estimate counts it.
#pragma once

#include <vector>

#include "common/fit/weight_list.h"
#include "temper/v1/resources.pb.h"

namespace temper {

// `count` of `layers`, evenly apart.
std::vector<int> SpreadLayers(int count, int layers);

// The layers that the recipe names, or else as many as it asks for, spread.
// None if the task replaces none.
std::vector<int> ReplacedLayers(const v1::TaskSpec& task,
                                const v1::Recipe& recipe,
                                const v1::DecoderShape& shape);

// The tensors of the Gated DeltaNet layer that stands in for `layer`.
std::vector<WeightInfo> ListNewWeights(const v1::DecoderShape& shape,
                                       int layer);

// Adapters go from the first of the `replaced` layers on, and never on
// attention that is gone.
bool IsAdapted(const v1::Recipe& recipe, const std::vector<int>& replaced,
               const WeightInfo& weight);

}  // namespace temper
