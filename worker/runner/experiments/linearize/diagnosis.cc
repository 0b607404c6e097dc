#include "worker/runner/experiments/linearize/diagnosis.h"

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "ATen/core/grad_mode.h"
#include "common/base/progress.h"
#include "worker/runner/experiments/linearize/gated_layers.h"
#include "worker/runner/model/decoder.h"
#include "worker/runner/model/delta_rule.h"
#include "worker/runner/model/named_tensors.h"
#include "worker/runner/model/prefix_tree.h"
#include "worker/runner/model/weights.h"
#include "worker/runner/text/rows.h"

namespace temper::experiments::linearize {

std::map<int, Traffic> Observe(const model::Weights& model,
                               const model::NamedTensors& tensors,
                               const model::PrefixTree& tree) {
  const at::NoGradGuard no_grad;
  std::map<int, Traffic> traffic;
  const model::Mixer& own = model.tuning().mixer;
  model::Tuning observed = model.tuning();
  observed.mixer = [&](int layer, const at::Tensor& x,
                       const std::vector<int64_t>& parents,
                       const std::function<at::Tensor()>& attention) {
    at::Tensor y = own ? own(layer, x, parents, attention) : attention();
    if (HasGatedLayer(tensors, layer)) {
      traffic[layer] = {x.to(at::kFloat), y.to(at::kFloat)};
    }
    return y;
  };
  model::HiddenStates(model.With(observed), tree);
  return traffic;
}

std::map<int, Diagnosis> Diagnose(const model::Weights& teacher,
                                  const model::Weights& hybrid,
                                  const model::NamedTensors& tensors,
                                  const std::vector<text::Sequence>& texts,
                                  const ProgressFn& progress) {
  const at::NoGradGuard no_grad;
  const std::vector<model::PrefixTree> trees =
      model::PackTrees(texts, teacher.tree_budget());
  double nodes = 0;
  for (const model::PrefixTree& tree : trees) nodes += tree.size();
  const auto share = [&](const at::Tensor& a, const at::Tensor& b) {
    return model::L2Normalize(a)
               .mul(model::L2Normalize(b))
               .sum()
               .item<double>() /
           nodes;
  };
  std::map<int, Diagnosis> layers;
  int64_t done = 0;
  for (const model::PrefixTree& tree : trees) {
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

}  // namespace temper::experiments::linearize
