#include "common/fit/weight_list.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"

namespace temper {

std::vector<WeightInfo> ListWeights(const v1::DecoderShape& c) {
  std::vector<WeightInfo> all = {
      {std::string(kEmbeddingName), {c.vocabulary(), c.width()}, "embeddings"}};
  for (int layer = 0; layer < c.layers(); ++layer) {
    const std::string block = absl::StrCat("model.layers.", layer, ".");
    const auto norm = [&](const char* name, int64_t size) {
      all.push_back({block + name + ".weight", {size}, "norms", layer});
    };
    const auto projection = [&](const char* part, const char* module,
                                int64_t out, int64_t in, bool bias) {
      const std::string stem = absl::StrCat(block, part, ".", module);
      all.push_back({stem + ".weight", {out, in}, module, layer});
      if (bias) all.push_back({stem + ".bias", {out}, module, layer});
    };
    const int64_t queries = c.heads() * c.head_width();
    const int64_t keys = c.key_value_heads() * c.head_width();
    norm("input_layernorm", c.width());
    projection("self_attn", "q_proj", queries, c.width(), c.qkv_bias());
    projection("self_attn", "k_proj", keys, c.width(), c.qkv_bias());
    projection("self_attn", "v_proj", keys, c.width(), c.qkv_bias());
    if (c.query_key_norms()) {
      norm("self_attn.q_norm", c.head_width());
      norm("self_attn.k_norm", c.head_width());
    }
    projection("self_attn", "o_proj", c.width(), queries, c.output_bias());
    norm("post_attention_layernorm", c.width());
    projection("mlp", "gate_proj", c.mlp_width(), c.width(), c.mlp_bias());
    projection("mlp", "up_proj", c.mlp_width(), c.width(), c.mlp_bias());
    projection("mlp", "down_proj", c.width(), c.mlp_width(), c.mlp_bias());
  }
  all.push_back({"model.norm.weight", {c.width()}, "norms"});
  if (!c.tied_head()) {
    all.push_back(
        {std::string(kHeadName), {c.vocabulary(), c.width()}, "head"});
  }
  return all;
}

bool IsTrained(const v1::Recipe& recipe, const v1::DecoderShape& shape,
               const WeightInfo& weight) {
  const auto named = [&](std::string_view module) {
    return std::ranges::count(recipe.modules(), module) > 0;
  };
  if (weight.layer >= 0 && !recipe.layers().empty() &&
      std::ranges::count(recipe.layers(), weight.layer) == 0) {
    return false;
  }
  if (recipe.has_lora() && !weight.is_projection()) return false;
  return named(weight.module) ||
         (shape.tied_head() && weight.name == kEmbeddingName && named("head"));
}

std::vector<int> AssignOwners(const std::vector<int64_t>& sizes, int ranks) {
  std::vector<int> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int i) { return sizes[i]; });
  std::vector<int64_t> loads(ranks);
  std::vector<int> owners(sizes.size());
  for (const int i : order) {
    owners[i] = std::ranges::min_element(loads) - loads.begin();
    loads[owners[i]] += sizes[i];
  }
  return owners;
}

int64_t TreeBudget(const v1::DecoderShape& shape) {
  return std::clamp<int64_t>(shape.width(), 192, 2048);
}

}  // namespace temper
