#include "worker/tasks/linearize/diagnosis.h"

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "ATen/core/grad_mode.h"
#include "common/progress.h"
#include "worker/model/decoder.h"
#include "worker/model/delta_rule.h"
#include "worker/model/named_tensors.h"
#include "worker/model/prefix_tree.h"
#include "worker/model/weights.h"
#include "worker/tasks/linearize/gated_layers.h"
#include "worker/text/rows.h"

namespace temper {

std::map<int, Traffic> Observe(const Weights& model,
                               const NamedTensors& tensors,
                               const PrefixTree& tree) {
  const at::NoGradGuard no_grad;
  std::map<int, Traffic> traffic;
  Weights observed = model;
  observed.mixer = [&](int layer, const at::Tensor& x,
                       const std::vector<int64_t>& parents,
                       const std::function<at::Tensor()>& attention) {
    at::Tensor y =
        model.mixer ? model.mixer(layer, x, parents, attention) : attention();
    if (HasGatedLayer(tensors, layer)) {
      traffic[layer] = {x.to(at::kFloat), y.to(at::kFloat)};
    }
    return y;
  };
  Features(observed, tree);
  return traffic;
}

std::map<int, Diagnosis> Diagnose(const Weights& teacher, const Weights& hybrid,
                                  const NamedTensors& tensors,
                                  const std::vector<Sequence>& texts,
                                  const ProgressFn& progress) {
  const at::NoGradGuard no_grad;
  const std::vector<PrefixTree> trees = PackTrees(texts, teacher.tree_budget());
  double nodes = 0;
  for (const PrefixTree& tree : trees) nodes += tree.size();
  const auto share = [&](const at::Tensor& a, const at::Tensor& b) {
    return UnitLength(a).mul(UnitLength(b)).sum().item<double>() / nodes;
  };
  std::map<int, Diagnosis> layers;
  int64_t done = 0;
  for (const PrefixTree& tree : trees) {
    const std::map<int, Traffic> ours = Observe(hybrid, tensors, tree);
    for (const auto& [layer, theirs] : Observe(teacher, tensors, tree)) {
      layers[layer].capacity += share(
          GatedLayer(tensors, layer, theirs.in, tree.parents), theirs.out);
      layers[layer].compounding += share(ours.at(layer).out, theirs.out);
    }
    progress({"diagnose", ++done, std::ssize(trees)});
  }
  return layers;
}

}  // namespace temper
