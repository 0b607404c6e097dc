#include "tests/worker/runner/step_counts.h"

#include "ATen/Functions.h"
#include "tests/support/testing.h"

namespace temper::train {
namespace {

constexpr const char* kMethods[] = {
    "modules: [mlp, norms], l2_sp: 1e-2",
    "precision: bf16, l2_sp: 1e-2",
    "optimizer: muon",
    "lora: {rank: 4, dropout: 0.1}, kl: 1",
    "lora: {rank: 4}, optimizer: muon",
    "lora: {rank: 4}, optimizer: riemannion, l2_sp: 1"};

TEST(StepCountsTest, TheCounterSeesEachKindOfWait) {
  const at::Tensor x = at::eye(2);
  EXPECT_EQ(
      CountOperations([&] {
        x.sum().item();
        x.cpu();
        x.to(at::kCPU, at::kDouble);
        at::linalg_eigh(x);
        x.to(at::kDouble).to(at::kCPU, at::kDouble, /*non_blocking=*/true);
      }).host_waits,
      4);
}

TEST(StepCountsTest, TheHostWaitsAtMostTwiceHoweverManyMicroBatches) {
  for (const char* method : kMethods) {
    SCOPED_TRACE(method);
    const StepCounts few = CountStep({method, 2});
    const StepCounts many = CountStep({method, 2, /*halvings=*/3});
    ASSERT_GE(many.micro_batches, 4 * few.micro_batches);
    EXPECT_THAT(few.host_waits, testing::AnyOf(1, 2));
    EXPECT_EQ(many.host_waits, few.host_waits);
    EXPECT_EQ(CountStep({method, 2, /*halvings=*/3, /*ranks=*/2}).host_waits,
              few.host_waits);
  }
}

TEST(StepCountsTest, TheOptimizersCallsDoNotGrowWithTheLayers) {
  for (const char* method : kMethods) {
    SCOPED_TRACE(method);
    const int64_t calls = CountStep({method, /*layers=*/2}).in_optimizer;
    EXPECT_GT(calls, 0);
    EXPECT_EQ(CountStep({method, /*layers=*/6}).in_optimizer, calls);
  }
}

TEST(StepCountsTest, GradientsCrossOnceAStepWhereEveryRankCanHoldThem) {
  StepSetup setup{kMethods[0], /*layers=*/2, /*halvings=*/3, /*ranks=*/2};
  const StepCounts once = CountStep(setup);
  constexpr int kLossAndNorm = 16;
  EXPECT_EQ(once.reduced_bytes, once.trained_bytes + kLossAndNorm);
  setup.reduce_once = false;
  EXPECT_EQ(CountStep(setup).reduced_bytes,
            (once.micro_batches + 1) / 2 * once.trained_bytes + kLossAndNorm);
}

}  // namespace
}  // namespace temper::train
