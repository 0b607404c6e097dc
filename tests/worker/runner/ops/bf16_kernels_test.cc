// The fused bf16 operations, against the portable ones in fp64.
#include <array>
#include <numeric>

#include "ATen/Context.h"
#include "ATen/Parallel.h"
#include "ATen/core/grad_mode.h"
#include "ATen/ops/randn.h"
#include "common/base/random.h"
#include "tests/support/testing.h"
#include "worker/runner/ops/ops.h"

namespace temper::ops {
namespace {

class Bf16KernelsTest : public testing::Test {
 protected:
  using Compute = std::function<Tensors(const Ops&, const Tensors&)>;

  void SetUp() override {
    if (FusedBf16Ops() == nullptr) {
      GTEST_SKIP() << "this processor does not use the fused bf16 operations";
    }
    at::manual_seed(1);
  }

  static at::Tensor Draw(at::IntArrayRef shape,
                         at::ScalarType type = at::kBFloat16) {
    return at::randn(shape, at::kBFloat16).to(type);
  }

  // The outputs, and then the inputs' gradients if those are enabled.
  static Tensors Results(const Ops& ops, const Compute& compute, Tensors inputs,
                         bool exact) {
    for (at::Tensor& input : inputs) {
      input = (exact ? input.to(at::kDouble) : input.clone()).requires_grad_();
    }
    Tensors results = compute(ops, inputs);
    if (!at::GradMode::is_enabled()) return results;
    at::manual_seed(2);
    at::Tensor loss = inputs[0].new_zeros({}, at::kDouble);
    for (const at::Tensor& y : results) {
      loss = loss.add(y.mul(Draw(y.sizes(), at::kDouble)).sum());
    }
    loss.backward();
    for (const at::Tensor& input : inputs) results.push_back(input.grad());
    return results;
  }

  // Rounding to bf16 is off by up to 0.4% of a number. No thread count may
  // change a bit.
  static void ExpectExact(const Compute& compute, const Tensors& inputs) {
    const Tensors exact = Results(PortableOps(), compute, inputs, true);
    const int threads = at::get_num_threads();
    at::set_num_threads(1);
    const Tensors alone = Results(*FusedBf16Ops(), compute, inputs, false);
    at::set_num_threads(3);
    const Tensors fused = Results(*FusedBf16Ops(), compute, inputs, false);
    at::set_num_threads(threads);
    for (size_t i = 0; i < exact.size(); ++i) {
      const at::Tensor error = fused[i].sub(exact[i]);
      EXPECT_LE(error.norm().item<double>(),
                0.008 * exact[i].norm().item<double>() + 1e-6)
          << i;
      EXPECT_LE(error.abs().max().item<double>(),
                0.02 * exact[i].abs().max().item<double>() + 1e-6)
          << i;
      EXPECT_TRUE(fused[i].equal(alone[i])) << i;
    }
  }
};

TEST_F(Bf16KernelsTest, ProjectionsOfAnyShapeAndTheirGradients) {
  // Odd sizes, each width of panel, the few rows of generation, and more pairs
  // than one pass takes.
  for (const auto& [rows, in, out, rank] : {std::array{1, 64, 64, 16},
                                            {16, 96, 200, 8},
                                            {47, 33, 71, 3},
                                            {61, 576, 192, 16},
                                            {130, 40, 17, 1},
                                            {125, 1700, 96, 40},
                                            {1703, 24, 3301, 2},
                                            {9, 3300, 130, 4}}) {
    SCOPED_TRACE(testing::PrintToString(std::tuple(rows, in, out, rank)));
    const Compute project = [](const Ops& ops, const Tensors& t) {
      return ops.Project(t[0],
                         {{t[1], t[2], LowRankUpdate{t[3], t[4], 0.25}},
                          {t[5]},
                          {t[6].t(), {}, LowRankUpdate{t[7], t[8], 0.25}}});
    };
    const Tensors inputs = {Draw({rows, in}),
                            Draw({out, in}),
                            Draw({out}),
                            Draw({rank, in}, at::kFloat),
                            Draw({out, rank}, at::kFloat),
                            Draw({out + 5, in}),
                            Draw({in, 30}),
                            Draw({rank, in}, at::kFloat),
                            Draw({30, rank}, at::kFloat)};
    ExpectExact(project, inputs);
    const at::NoGradGuard no_grad;
    ExpectExact(project, inputs);
    const at::Tensor wide =
        FusedBf16Ops()->WideLinear(inputs[0], inputs[1], true);
    EXPECT_LT(
        wide.sub(inputs[0].to(at::kDouble).mm(inputs[1].to(at::kDouble).t()))
            .abs()
            .max()
            .item<double>(),
        1e-3);
  }
}

TEST_F(Bf16KernelsTest, AttentionOverRowsTreesAndWindows) {
  Random random(3);
  // One node in `branching` starts a branch, at a random earlier node or as a
  // root.
  for (const auto& [nodes, branching, window, heads, key_heads, width] :
       {std::array{1, 9, 0, 1, 1, 2},
        {301, 9999, 0, 6, 2, 64},
        {400, 90, 0, 3, 3, 80},
        {257, 4, 0, 4, 1, 16},
        {333, 200, 70, 2, 1, 128},
        {65, 9999, 3, 2, 2, 6}}) {
    std::vector<int64_t> parents;
    std::vector<int64_t> some;
    for (int node = 0; node < nodes; ++node) {
      parents.push_back(
          random.Below(branching) == 0 ? random.Below(node + 1) - 1 : node - 1);
      if (node % 3 == 0) some.push_back(node);
    }
    random.Shuffle(some);
    std::vector<int64_t> all(nodes);
    std::iota(all.begin(), all.end(), 0);
    for (const std::vector<int64_t>& queries : {all, some, {nodes - 1}}) {
      SCOPED_TRACE(testing::PrintToString(std::tuple(nodes, queries.size())));
      const Compute attend = [&](const Ops& ops, const Tensors& t) {
        return Tensors{ops.PlanAttention({parents, queries, window},
                                         t[0].options())(t[0], t[1], t[2])};
      };
      const Tensors inputs = {Draw({std::ssize(queries), heads, width}),
                              Draw({nodes, key_heads, width}),
                              Draw({nodes, key_heads, width})};
      ExpectExact(attend, inputs);
      const at::NoGradGuard no_grad;
      ExpectExact(attend, inputs);
      // Scores in the hundreds must not overflow, and NaN must not be hidden.
      ExpectExact(attend, {inputs[0].mul(64), inputs[1], inputs[2]});
      EXPECT_TRUE(
          attend(*FusedBf16Ops(), {inputs[0], inputs[1].mul(NAN), inputs[2]})[0]
              .isnan()
              .all()
              .item<bool>());
    }
  }
}

TEST_F(Bf16KernelsTest, NormsGatesAndRope) {
  const at::Tensor cos = Draw({700, 25});
  const at::Tensor sin = Draw({700, 25});
  ExpectExact(
      [&](const Ops& ops, const Tensors& t) {
        const Rope rope =
            ops.PlanRope(cos.to(t[0].options()), sin.to(t[0].options()));
        return Tensors{ops.RmsNorm(t[0], t[1], 1e-5), ops.SwiGlu(t[2], t[3]),
                       rope(t[4])};
      },
      {Draw({700, 77}), Draw({77}), Draw({700, 99}), Draw({700, 99}),
       Draw({700, 3, 50})});
}

}  // namespace
}  // namespace temper::ops
