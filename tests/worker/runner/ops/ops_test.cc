// The portable operations, and the attention of a GPU.
#include "worker/runner/ops/ops.h"

#include <algorithm>
#include <numeric>

#include "ATen/Context.h"
#include "ATen/Functions.h"
#include "common/base/random.h"
#include "tests/support/testing.h"
#include "tests/worker/runner/step_counts.h"
#include "tests/worker/runner/tiny_model.h"
#include "worker/runner/ops/attention.h"
#include "worker/runner/ops/gpu/gpu_ops.h"
#include "worker/runner/ops/placement.h"
#include "worker/runner/ops/trials.h"

namespace temper::ops {
namespace {

// Mostly chains, which fork or start afresh with the chance `branching`.
std::vector<int64_t> RandomForest(int nodes, double branching, Random& random) {
  std::vector<int64_t> parents(nodes);
  for (int node = 0; node < nodes; ++node) {
    parents[node] =
        random.Uniform() < branching ? random.Below(node + 1) - 1 : node - 1;
  }
  return parents;
}

at::Tensor MaskByWalking(const AttentionLayout& layout) {
  at::Tensor mask = at::full(
      {std::ssize(layout.queries), std::ssize(layout.parents)}, -INFINITY);
  auto cell = mask.accessor<float, 2>();
  for (int64_t row = 0; row < mask.size(0); ++row) {
    for (int64_t node = layout.queries[row]; node >= 0;
         node = layout.parents[node]) {
      cell[row][node] = 0;
    }
  }
  return mask;
}

TEST(AttentionTest, EveryPlanGivesWhatAMaskOfAncestorsWould) {
  int causal = 0;
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const int nodes = 200 + random.Below(300);
    const auto parents = RandomForest(
        nodes, std::array{0.0, 0.005, 0.02, 0.2}[seed % 4], random);
    std::vector<int64_t> queries(nodes);
    std::iota(queries.begin(), queries.end(), 0);
    if (seed % 3 > 0) {
      random.Shuffle(queries);
      queries.resize(1 + random.Below(nodes));
    }
    const AttentionLayout layout{parents, queries};
    const at::Tensor mask = MaskByWalking(layout);
    ASSERT_TRUE(AncestorMask(layout, at::kFloat).equal(mask));

    const auto differentiate = [&](const TreeAttention& attention) {
      at::manual_seed(seed);
      const Tensors in = {
          at::randn({std::ssize(queries), 4, 8}).requires_grad_(),
          at::randn({nodes, 2, 8}).requires_grad_(),
          at::randn({nodes, 2, 8}).requires_grad_()};
      const at::Tensor out = attention(in[0], in[1], in[2]);
      out.backward(at::randn(out.sizes()));
      return Tensors{out, in[0].grad(), in[1].grad(), in[2].grad()};
    };
    const Tensors expected = differentiate(
        [&](const auto& query, const auto& key, const auto& value) {
          const auto heads = [](const at::Tensor& x) {
            return x.repeat_interleave(4 / x.size(1), 1).transpose(0, 1);
          };
          return heads(query)
              .bmm(heads(key).mT())
              .div(std::sqrt(8))
              .add(mask)
              .softmax(2)
              .bmm(heads(value))
              .transpose(0, 1)
              .flatten(1);
        });
    Tensors found;
    const OperationCounts counts = CountOperations(
        [&] { found = differentiate(PlanSdpa(layout, at::kFloat)); });
    causal += counts.by_name.contains("aten::masked_fill_") ? 0 : 1;
    for (size_t i = 0; i < found.size(); ++i) {
      EXPECT_LT(MaxDifference(found[i], expected[i]), 1e-4) << i;
    }
  }
  EXPECT_GT(causal, 15);
  EXPECT_LT(causal, 45);
}

// The output and the three gradients, from inputs that bf16 holds exactly.
Tensors Attend(const Placement& placement, const AttentionLayout& layout) {
  at::manual_seed(1);
  const auto draw = [&](size_t rows, int heads) {
    return at::randn({static_cast<int64_t>(rows), heads, 8}, at::kBFloat16)
        .to(placement.type);
  };
  const Tensors in = {draw(layout.queries.size(), 4).requires_grad_(),
                      draw(layout.parents.size(), 2).requires_grad_(),
                      draw(layout.parents.size(), 2).requires_grad_()};
  const at::Tensor out = placement.ops().PlanAttention(layout, placement.type)(
      in[0], in[1], in[2]);
  out.backward(draw(layout.queries.size(), 4).flatten(1));
  return {out, in[0].grad(), in[1].grad(), in[2].grad()};
}

Placement AsGpu() { return {.type = at::kBFloat16, .as_gpu = true}; }

TEST(FlashAttentionTest, ChainsGiveWhatAMaskOfAncestorsWould) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const int nodes = 20 + random.Below(200);
    const auto parents =
        RandomForest(nodes, std::array{0.0, 0.02, 0.1, 0.5}[seed % 4], random);
    std::vector<int64_t> queries(nodes);
    std::iota(queries.begin(), queries.end(), 0);
    if (seed % 3 > 0) {
      std::erase_if(queries, [&](int64_t) { return random.Below(4) == 0; });
    }
    if (seed % 3 > 1) random.Shuffle(queries);
    const AttentionLayout layout{parents, queries,
                                 seed % 5 < 2 ? 2 + random.Below(9) : 0};
    EXPECT_LT(
        WorstError(Attend(AsGpu(), layout), Attend({.portable = true}, layout)),
        0.008);
  }
}

TEST(FlashAttentionTest, ManyChainsShareAPrefixInFewCallsAndLoseNoGradient) {
  constexpr int kPrefix = 100;
  for (const auto& [chains, calls] : {std::pair(256, 1), std::pair(800, 3)}) {
    std::vector<int64_t> parents(kPrefix + chains, kPrefix - 1);
    std::iota(parents.begin(), parents.begin() + kPrefix, -1);
    std::vector<int64_t> queries(parents.size());
    std::iota(queries.begin(), queries.end(), 0);
    Tensors found;
    OperationCounts counts =
        CountOperations([&] { found = Attend(AsGpu(), {parents, queries}); });
    EXPECT_EQ(counts.kernels_by_name["aten::_flash_attention_forward"], calls);
    // Summed in bf16, the prefix's gradient would be off by 0.018.
    EXPECT_LT(WorstError(found, Attend({.portable = true}, {parents, queries})),
              0.005);
  }
}

TEST(AttentionTest, LongRowsThatShareOnlyASystemPromptNeedNoMask) {
  std::vector<int64_t> parents(30 + 4 * 500);
  std::iota(parents.begin(), parents.end(), -1);
  for (int row = 0; row < 4; ++row) parents[30 + row * 500] = 29;
  std::vector<int64_t> queries(parents.size());
  std::iota(queries.begin(), queries.end(), 0);
  EXPECT_FALSE(CountOperations([&] {
                 PlanSdpa({parents, queries}, at::kBFloat16);
               }).by_name.contains("aten::masked_fill_"));
}

TEST(AttentionTest, CudnnIsNeverChosen) {
  Placement{.type = at::kBFloat16, .portable = true}.ops();
  EXPECT_FALSE(at::globalContext().userEnabledCuDNNSDP());
}

TEST(ProjectTest, AnAdapterFarBelowBf16sRoundingStillMovesTheOutput) {
  at::manual_seed(1);
  const at::Tensor x = at::randn({512, 64}, at::kBFloat16);
  const at::Tensor weight = at::randn({256, 64}, at::kBFloat16).mul(0.25);
  // The adapter reads only this column. Outputs near 2 lie 2^-6 apart, which is
  // 31 times its update.
  x.select(1, 0).fill_(1);
  const LowRankUpdate update{x.new_zeros({1, 64}, at::kFloat),
                             at::ones({256, 1}), 5e-4};
  update.a.select(1, 0).fill_(1);
  const Placement bf16{.type = at::kBFloat16};
  for (const Ops* ops : {&PortableOps(), &bf16.ops(), &GpuOps()}) {
    const at::Tensor gap = ops->Project(x, {{weight, {}, update}})[0]
                               .to(at::kDouble)
                               .sub(ops->Linear(x, weight));
    EXPECT_NEAR(gap.mean().item<double>(), 5e-4, 5e-5);
  }
}

}  // namespace
}  // namespace temper::ops
