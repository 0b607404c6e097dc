#include "common/spec/replacement.h"

#include <algorithm>
#include <map>

#include "common/spec/recipe_option.h"
#include "common/spec/task_options.h"

namespace temper::spec {

std::vector<int> SpreadLayers(int count, int layers) {
  std::vector<int> spread(count);
  for (int i = 0; i < count; ++i) {
    spread[i] = (2 * i + 1) * layers / (2 * count);
  }
  return spread;
}

std::vector<int> ReplacedLayers(const v1::TaskSpec& task,
                                const v1::Recipe& recipe,
                                const v1::DecoderShape& shape) {
  const std::string& option = task.replaced_option();
  if (option.empty()) return {};
  if (!recipe.layers().empty()) {
    return {recipe.layers().begin(), recipe.layers().end()};
  }
  return SpreadLayers(RecipeOption(task, recipe, option).integer(),
                      shape.layers());
}

std::vector<WeightInfo> ListNewWeights(const v1::TaskSpec& task,
                                       const v1::DecoderShape& shape,
                                       int layer) {
  const std::map<int, int64_t> sizes = {
      {v1::NewLayer::SIZE_HIDDEN, shape.width()},
      {v1::NewLayer::SIZE_HEADS, shape.heads()},
      {v1::NewLayer::SIZE_HEAD, shape.head_width()},
      {v1::NewLayer::SIZE_ALL_HEADS, shape.heads() * shape.head_width()}};
  const std::string prefix = LayerPrefix(shape.tensors(), layer);
  std::vector<WeightInfo> all;
  for (const v1::NewLayer::Tensors& tensors : task.new_layer().tensors()) {
    for (const std::string& name : tensors.names()) {
      all.push_back({.name = prefix + name, .layer = layer});
      for (const int size : tensors.shape()) {
        all.back().shape.push_back(sizes.at(size));
      }
    }
  }
  return all;
}

bool IsAdapted(const v1::TaskSpec& task, const v1::Recipe& recipe,
               const std::vector<int>& replaced, const WeightInfo& weight) {
  const bool gone = std::ranges::count(task.new_layer().replaced_modules(),
                                       weight.module) > 0 &&
                    std::ranges::count(replaced, weight.layer) > 0;
  return recipe.has_lora() && weight.is_projection() && !gone &&
         weight.layer >= std::ranges::min(replaced) &&
         std::ranges::count(recipe.modules(), weight.module) > 0;
}

}  // namespace temper::spec
