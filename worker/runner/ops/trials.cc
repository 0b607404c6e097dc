#include "worker/runner/ops/trials.h"

#include <cmath>
#include <numeric>

#include "ATen/CPUGeneratorImpl.h"
#include "ATen/core/grad_mode.h"
#include "ATen/ops/arange.h"
#include "ATen/ops/randn.h"
#include "absl/strings/str_format.h"

namespace temper::ops {
namespace {

using at::Tensor;

// Draws inputs that bf16 holds exactly, and collects their gradients.
class TrialInputs {
 public:
  explicit TrialInputs(const TrialSetup& setup) : like_(setup.like) {}

  Tensor Fixed(at::IntArrayRef shape, double spread = 1) const {
    return at::randn(shape, generator_).mul(spread).to(at::kBFloat16).to(like_);
  }

  Tensor Trained(at::IntArrayRef shape, double spread = 1) {
    return trained_.emplace_back(Fixed(shape, spread).requires_grad_());
  }

  Tensor Factor(at::IntArrayRef shape) {
    return trained_.emplace_back(
        Fixed(shape, 0.25).to(at::kFloat).requires_grad_());
  }

  Tensors WithGradients(Tensors outputs) const {
    Tensor loss = outputs[0].new_zeros({}, at::kFloat);
    for (const Tensor& y : outputs) {
      loss = loss.add(y.mul(Fixed(y.sizes())).sum(at::kFloat));
    }
    loss.backward();
    for (const Tensor& input : trained_) outputs.push_back(input.grad());
    return outputs;
  }

 private:
  at::TensorOptions like_;
  at::Generator generator_ = at::detail::createCPUGenerator(1);
  Tensors trained_;
};

// Three levels: a prefix, two branches, and short rows under the second.
std::vector<int64_t> TrialTree() {
  std::vector<int64_t> parents(200);
  std::iota(parents.begin(), parents.end(), -1);
  parents[150] = 19;
  for (const int node : {170, 171, 180}) parents[node] = 164;
  return parents;
}

Tensors TryChains(const TrialSetup& setup) {
  std::vector<int64_t> parents = TrialTree();
  if (setup.wrong) parents[150] = -1;
  std::vector<int64_t> all(parents.size());
  std::iota(all.begin(), all.end(), 0);
  const std::vector<int64_t> few = {140, 141, 142, 170, 199};
  TrialInputs inputs(setup);
  const Tensor key = inputs.Trained({200, 2, 64});
  const Tensor value = inputs.Trained({200, 2, 64});
  Tensors outputs;
  for (const AttentionLayout& layout :
       {AttentionLayout{parents, all}, {parents, all, 7}, {parents, few}}) {
    outputs.push_back(setup.ops.PlanAttention(layout, setup.like)(
        inputs.Trained({std::ssize(layout.queries), 6, 64}), key, value));
  }
  return inputs.WithGradients(outputs);
}

// Three decoding steps, in which replies end, with and without a window.
Tensors TrySlots(const TrialSetup& setup) {
  const at::NoGradGuard no_grad;
  std::vector<int64_t> parents = TrialTree();
  std::vector<int64_t> latest = {149, 3, 170, 3};
  if (setup.wrong) latest[1] = 2;
  const auto store = setup.ops.MakeStore({parents, latest, 3}, setup.like);
  const TrialInputs inputs(setup);
  const auto append = [&](int64_t rows) {
    const Tensor key = inputs.Fixed({rows, 2, 64});
    return store->Append(0, key, inputs.Fixed({rows, 2, 64}));
  };
  append(std::ssize(parents));
  Tensors outputs;
  for (const std::vector<int64_t>& open :
       {std::vector<int64_t>{0, 1, 2, 3}, {1, 3}, {1}}) {
    std::vector<int64_t> queries;
    for (const int64_t reply : open) {
      queries.push_back(parents.size());
      parents.push_back(std::exchange(latest[reply], queries.back()));
    }
    store->Continue(open);
    const Tensors seen = append(std::ssize(open));
    for (const int window : {0, 3}) {
      outputs.push_back(store->PlanAttention({parents, queries, window})(
          inputs.Fixed({std::ssize(open), 6, 64}), seen[0], seen[1]));
    }
  }
  return outputs;
}

Tensors TryProjections(const TrialSetup& setup, double dropout) {
  constexpr int64_t kRows = 37;
  constexpr int64_t kIn = 100;
  TrialInputs inputs(setup);
  const Tensor x = inputs.Trained({kRows, kIn});
  std::vector<Projection> group;
  for (const int64_t out : {96, 24, 33}) {
    Projection& own =
        group.emplace_back(Projection{inputs.Trained({out, kIn}, 0.1)});
    if (out != 33) own.bias = inputs.Trained({out});
    if (out == 24) continue;
    const bool wrong_scale = setup.wrong && dropout == 0;
    own.update = {inputs.Factor({8, kIn}), inputs.Factor({out, 8}),
                  wrong_scale ? 1 : 0.5};
    if (dropout == 0) continue;
    own.update->dropout = {
        dropout,
        {{static_cast<uint32_t>(out), 12'345, setup.wrong ? 1 : 987'654'321U}},
        at::arange(kRows, x.device()).flip(0)};
  }
  return inputs.WithGradients(setup.ops.Project(x, group));
}

Tensors TryHead(const TrialSetup& setup) {
  const TrialInputs inputs(setup);
  const Tensor x = inputs.Fixed({5, 128});
  const Tensor y =
      setup.ops.WideLinear(x, inputs.Fixed({1000, 128}), /*exact=*/true);
  return {setup.wrong ? y.to(at::kBFloat16) : y};
}

Tensors TrySwiGlu(const TrialSetup& setup) {
  TrialInputs inputs(setup);
  Tensor gate = inputs.Trained({37, 101}, 3);
  Tensor up = inputs.Trained({37, 101});
  if (setup.wrong) std::swap(gate, up);
  return inputs.WithGradients({setup.ops.SwiGlu(gate, up)});
}

Tensors TryRope(const TrialSetup& setup) {
  TrialInputs inputs(setup);
  Tensors outputs;
  for (const int64_t half : {64, 6}) {
    const Tensor cos = inputs.Fixed({37, half});
    const Tensor sin = inputs.Fixed({37, half}, setup.wrong ? -1 : 1);
    outputs.push_back(
        setup.ops.PlanRope(cos, sin)(inputs.Trained({37, 3, 2 * half})));
  }
  return inputs.WithGradients(outputs);
}

// With `narrow`, everything is in the activations' type.
Tensors TryOptimizer(const TrialSetup& setup, bool narrow) {
  const TrialInputs inputs(setup);
  const auto list = [&](double spread) {
    Tensors all;
    for (const int64_t size : {40'000, 1003, 16'384}) {
      const Tensor drawn = inputs.Fixed({size}, spread);
      all.push_back(narrow ? drawn : drawn.to(at::kFloat));
    }
    return all;
  };
  const Tensors weights = list(0.1);
  const Tensors initial_weights = list(0.1);
  const Tensors first = list(0);
  const Tensors second = list(0);
  Tensors results;
  for (int step = 1; step <= 3; ++step) {
    const Tensors gradients = list(1);
    results.push_back(setup.ops.AddL2SpAndSquaredNorm(
        weights, initial_weights, setup.wrong ? 0 : 2, gradients));
    setup.ops.AdamW({step, 0.1, 0.5, 0.25, 0.9, 0.99, 0.1}, weights, gradients,
                    first, second);
  }
  for (const Tensors& state : {weights, first, second}) {
    results.insert(results.end(), state.begin(), state.end());
  }
  return results;
}

}  // namespace

std::vector<OperationTrial> OperationTrials() {
  constexpr double kRounding = 0.015;  // bf16 is off by up to 0.004.
  return {
      {kFastAttention, "chains", kRounding, "one link of the tree is cut",
       TryChains},
      {kFastAttention, "slots", kRounding, "a prompt is one token short",
       TrySlots},
      {kFastProjections, "projections", kRounding, "twice the adapters' scale",
       [](const TrialSetup& setup) { return TryProjections(setup, 0); }},
      {kFastProjections, "dropout", kRounding, "other keys",
       [](const TrialSetup& setup) { return TryProjections(setup, 0.2); }},
      {kFastHead, "head", 1e-4, "logits rounded to bf16", TryHead},
      {kFastSwiGlu, "swiglu", kRounding, "the inputs are swapped", TrySwiGlu},
      {kFastRope, "rope", kRounding, "it turns the other way", TryRope},
      {kFastOptimizer, "optimizer", 1e-4, "no L2-SP",
       [](const TrialSetup& setup) { return TryOptimizer(setup, false); }},
      {kFastOptimizer, "bf16-optimizer", kRounding, "no L2-SP",
       [](const TrialSetup& setup) { return TryOptimizer(setup, true); }}};
}

double WorstError(const Tensors& found, const Tensors& expected) {
  double worst = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const Tensor right = expected[i].detach().to(at::kCPU, at::kDouble);
    const double error = found[i]
                             .detach()
                             .to(at::kCPU, at::kDouble)
                             .sub(right)
                             .norm()
                             .div(right.norm())
                             .item<double>();
    if (std::isnan(error)) return error;
    worst = std::max(worst, error);
  }
  return worst;
}

std::map<FastOperation, std::string> FindFaultyOperations(
    const Placement& placement) {
  const auto like = at::device(placement.device);
  std::map<FastOperation, std::string> faults;
  for (const OperationTrial& trial : OperationTrials()) {
    if (!placement.Uses(trial.operation)) continue;
    const Tensors expected = trial.run({PortableOps(), like.dtype(at::kFloat)});
    try {
      const double error = WorstError(
          trial.run({placement.ops(), like.dtype(at::kBFloat16)}), expected);
      if (error <= trial.tolerance) continue;
      faults.emplace(
          trial.operation,
          absl::StrFormat("the trial of %s is off by %.2g, and may be by %g",
                          trial.name, error, trial.tolerance));
    } catch (const c10::OutOfMemoryError&) {
      throw;
    } catch (const c10::Error& error) {
      faults.emplace(trial.operation, error.what_without_backtrace());
    }
  }
  return faults;
}

}  // namespace temper::ops
