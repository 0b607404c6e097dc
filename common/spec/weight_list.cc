#include "common/spec/weight_list.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace temper::spec {

int64_t WeightInfo::size() const {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::string LayerPrefix(const v1::TensorList& tensors, int layer) {
  return absl::StrCat(tensors.layer_prefix(), layer, ".");
}

absl::Status CheckTensorList(const v1::DecoderShape& shape) {
  constexpr int kMostInAPart = 1024;
  if (shape.ByteSizeLong() == 0) return absl::OkStatus();
  const v1::TensorList& tensors = shape.tensors();
  const auto usable = [](const v1::TensorSpec& tensor) {
    return tensor.shape_size() >= 1 && tensor.shape_size() <= 3;
  };
  bool fine = usable(tensors.head());
  for (const auto* part :
       {&tensors.before(), &tensors.layer(), &tensors.after()}) {
    fine = fine && part->size() <= kMostInAPart &&
           std::ranges::all_of(*part, usable);
  }
  return fine ? absl::OkStatus()
              : BadInput(
                    "each of the model's tensors needs one to three sizes, and "
                    "a "
                    "layer has at most ",
                    kMostInAPart, " tensors");
}

std::vector<WeightInfo> ListWeights(const v1::DecoderShape& shape) {
  const v1::TensorList& tensors = shape.tensors();
  std::vector<WeightInfo> all;
  const auto add = [&](const v1::TensorSpec& tensor, int layer = -1) {
    all.push_back({layer < 0 ? tensor.name()
                             : LayerPrefix(tensors, layer) + tensor.name(),
                   {tensor.shape().begin(), tensor.shape().end()},
                   tensor.module(),
                   layer,
                   {tensor.also_needs().begin(), tensor.also_needs().end()},
                   tensor.of_expert(),
                   tensor.is_router()});
  };
  for (const v1::TensorSpec& tensor : tensors.before()) add(tensor);
  for (int layer = 0; layer < shape.layers(); ++layer) {
    for (const v1::TensorSpec& tensor : tensors.layer()) {
      if (tensor.layers().empty() ||
          std::ranges::count(tensor.layers(), layer) > 0) {
        add(tensor, layer);
      }
    }
  }
  for (const v1::TensorSpec& tensor : tensors.after()) add(tensor);
  if (tensors.has_head() && !shape.tied_head()) add(tensors.head());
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
  if (recipe.has_lora() && !weight.takes_adapter()) return false;
  if (!std::ranges::all_of(weight.also_needs, named)) return false;
  return named(weight.module) ||
         (shape.tied_head() && weight.module == "embeddings" && named("head"));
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

}  // namespace temper::spec
