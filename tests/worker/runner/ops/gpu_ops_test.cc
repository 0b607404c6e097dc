// What the self-test's trials of the GPU's operations do not show.
#include "worker/runner/ops/gpu/gpu_ops.h"

#include "ATen/ops/_flash_attention_forward.h"
#include "ATen/ops/full.h"
#include "ATen/ops/mm.h"
#include "ATen/ops/ones.h"
#include "ATen/ops/randn.h"
#include "ATen/ops/zeros.h"
#include "gmock/gmock.h"
#include "tests/worker/runner/scoped_variable.h"
#include "tests/worker/runner/training.h"
#include "torch/library.h"
#include "worker/runner/commands/device_setup.h"
#include "worker/runner/ops/gpu/stand_ins.h"
#include "worker/runner/ops/trials.h"

namespace temper::ops {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

Placement GpuPath() { return {.type = at::kBFloat16, .as_gpu = true}; }

TEST(StandInTest, FlashAttentionRefusesWhatTheCudaKernelDoes) {
  RegisterStandIns();
  const at::Tensor fine = at::ones({4, 2, 8}, at::kBFloat16);
  const at::Tensor starts = ToTensor(std::vector<int32_t>{0, 4}, at::kCPU);
  const auto attend = [](const at::Tensor& x, const at::Tensor& counts,
                         int most) {
    at::_flash_attention_forward(x, x, x, counts, counts, most, most, 0, true,
                                 false);
  };
  attend(fine, starts, 4);
  EXPECT_THROW(attend(fine.to(at::kFloat), starts, 4), c10::Error);
  EXPECT_THROW(attend(fine.slice(2, 0, 6), starts, 4), c10::Error);
  EXPECT_THROW(attend(fine.repeat({1, 1, 2}).slice(2, 0, 16, 2), starts, 4),
               c10::Error);
  EXPECT_THROW(attend(fine, starts.to(at::kLong), 4), c10::Error);
  EXPECT_THROW(attend(fine, starts, 3), c10::Error);
}

// Replaces the stand-in for the head's product, for as long as it lives.
torch::Library SpoilTheHead(at::Tensor (*product)(const at::Tensor&,
                                                  const at::Tensor&,
                                                  at::ScalarType)) {
  RegisterStandIns();
  torch::Library library(torch::Library::IMPL, "aten",
                         c10::DispatchKey::BackendSelect, __FILE__, __LINE__);
  library.impl("mm.dtype", product);
  return library;
}

TEST(GpuTrialsTest, AnOperationThatDisagreesIsLeftOutAndTheRunIsStillRight) {
  Placement placement = GpuPath();
  EXPECT_THAT(
      commands::LeaveOutFaultyOperations(placement, *ranks::SingleRank()),
      testing::IsEmpty());
  const auto spoiled = SpoilTheHead(
      [](const at::Tensor& a, const at::Tensor& b, at::ScalarType type) {
        return a.to(type).mm(b.to(type)).mul(1.1);
      });
  EXPECT_THAT(
      commands::LeaveOutFaultyOperations(placement, *ranks::SingleRank()),
      ElementsAre(Pair("head", HasSubstr("is off by 0.1")),
                  Pair("projections", HasSubstr("is off by"))));
  EXPECT_TRUE(placement.Uses(kFastAttention));
  for (const OperationTrial& trial : OperationTrials()) {
    EXPECT_LE(WorstError(trial.run({placement.ops(), at::kBFloat16}),
                         trial.run({PortableOps(), at::kFloat})),
              trial.tolerance)
        << trial.name;
  }
}

TEST(GpuTrialsTest, AnOperationThatThrowsIsLeftOutWithItsMessage) {
  const auto spoiled = SpoilTheHead(
      [](const at::Tensor&, const at::Tensor&, at::ScalarType) -> at::Tensor {
        TORCH_CHECK(false, "no kernel image");
      });
  Placement placement = GpuPath();
  EXPECT_THAT(commands::LeaveOutFaultyOperations(placement,
                                                 *ranks::SingleRank())["head"],
              HasSubstr("no kernel image"));
}

TEST(GpuTrialsTest, TheUserCanLeaveOperationsOutOnEveryRank) {
  const ScopedVariable named("TEMPER_PLAIN_OPERATIONS", "rope, attention");
  OnRanks(2, [](ranks::Collective& ranks) {
    Placement placement = GpuPath();
    EXPECT_EQ(commands::LeaveOutFaultyOperations(placement, ranks).size(), 2U);
    EXPECT_FALSE(placement.Uses(kFastRope) || placement.Uses(kFastAttention));
  });
}

TEST(GpuOptimizerTest, MomentsInBf16FollowThoseInFp32) {
  // Rounded to the nearest, the second moment would stop near a quarter.
  std::vector<at::Tensor> second;
  for (const at::ScalarType type : {at::kFloat, at::kBFloat16}) {
    const Tensors weights = {at::zeros({4096}, type)};
    const Tensors first = {at::zeros({4096}, type)};
    second.push_back(at::zeros({4096}, type));
    for (int step = 1; step <= 2000; ++step) {
      GpuOps().AdamW({step, 0, 0, 1, 0.9, 0.999, 1e-8}, weights,
                     {at::ones({4096}, type)}, first, {second.back()});
    }
  }
  const at::Tensor ratio = second[1].div(second[0]);
  EXPECT_NEAR(ratio.mean().item<double>(), 1, 0.003);
  EXPECT_LT(ratio.std().item<double>(), 0.05);
}

TEST(GpuOptimizerTest, APullFarBelowABf16GradientsRoundingStillCounts) {
  at::manual_seed(1);
  const at::Tensor before = at::randn({1 << 18}, at::kBFloat16);
  const at::Tensor gradient = before.clone();
  GpuOps().AddL2SpAndSquaredNorm({at::ones({1 << 18}, at::kBFloat16)},
                                 {at::zeros({1 << 18}, at::kBFloat16)}, 1e-4,
                                 {gradient});
  EXPECT_NEAR(gradient.to(at::kDouble).sub(before).mean().item<double>(), 1e-4,
              1e-5);
  gradient[5] = NAN;
  EXPECT_TRUE(GpuOps()
                  .AddL2SpAndSquaredNorm({before}, {before}, 1, {gradient})
                  .isnan()
                  .item<bool>());
}

}  // namespace
}  // namespace temper::ops
