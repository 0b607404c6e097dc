#include "common/fit/replacement.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/lever.h"

namespace temper {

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
  return SpreadLayers(Lever(task, recipe, option).integer(), shape.layers());
}

std::vector<WeightInfo> ListNewWeights(const v1::DecoderShape& shape,
                                       int layer) {
  std::vector<WeightInfo> all;
  const auto add = [&](std::string_view name, std::vector<int64_t> sizes) {
    all.push_back({absl::StrCat("model.layers.", layer, ".linear_attn.", name),
                   std::move(sizes), "", layer});
  };
  const int64_t inner = shape.heads() * shape.head_width();
  for (const std::string name : {"q_proj", "k_proj", "v_proj"}) {
    add(name + ".weight", {inner, shape.width()});
    add(name + ".bias", {inner});
  }
  add("o_proj.weight", {shape.width(), inner});
  add("o_proj.bias", {shape.width()});
  add("g_proj", {inner, shape.width()});
  add("a_proj", {shape.heads(), shape.width()});
  add("b_proj", {shape.heads(), shape.width()});
  add("A_log", {shape.heads()});
  add("dt_bias", {shape.heads()});
  add("o_norm", {shape.head_width()});
  return all;
}

bool IsAdapted(const v1::Recipe& recipe, const std::vector<int>& replaced,
               const WeightInfo& weight) {
  const bool gone = absl::StrContains(weight.name, ".self_attn.") &&
                    std::ranges::count(replaced, weight.layer) > 0;
  return recipe.has_lora() && weight.is_projection() && !gone &&
         weight.layer >= std::ranges::min(replaced) &&
         std::ranges::count(recipe.modules(), weight.module) > 0;
}

}  // namespace temper
