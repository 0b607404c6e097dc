// The checks that need a card. Each holds a GPU run to the CPU's.
#include "worker/device/gpu.h"

#include "common/home.h"
#include "common/subprocess.h"
#include "tests/worker/tiny_model.h"
#include "worker/text/tokenizer.h"

namespace temper {
namespace {

Json RunOn(const std::string& method, int gpus) {
  const TempFolder folder;
  const Path out = folder.path() / "out.json";
  const auto cli = Subprocess::Start(
      {.command = {SiblingProgram("temper"), "run", "--json", "--ranks",
                   absl::StrCat(std::max(gpus, 1)),
                   folder.Write(
                       "r.yaml",
                       "{lr: 1e-3, steps: 10, batch_size: 7, " + method + "}"),
                   "--campaign",
                   folder.Write("c.yaml", absl::StrCat("gpus: ", gpus))},
       .output = out,
       .errors = "/dev/stderr"});
  EXPECT_EQ(cli.value()->Wait(absl::Minutes(10)), 0);
  return ReadJsonObject(out).value();
}

void ExpectEveryMethodFollowsTheCpu(int gpus) {
  if (ListGpus().gpus_size() < gpus) {
    GTEST_SKIP() << "NOT RUN: needs " << gpus << " GPU(s)";
  }
  for (const char* method :
       {"l2_sp: 0.1, replay: 0.3", "optimizer: muon, kl: 1",
        "lora: {rank: 4, dropout: 0.1}",
        "lora: {rank: 4}, optimizer: riemannion"}) {
    SCOPED_TRACE(method);
    const Json cpu = RunOn(method, 0);
    const Json gpu = RunOn(method, gpus);
    EXPECT_THAT(gpu["losses"].get<std::vector<double>>(),
                testing::Pointwise(testing::DoubleNear(0.15),
                                   cpu["losses"].get<std::vector<double>>()));
    EXPECT_NEAR(gpu["metrics"]["decisiveness"], cpu["metrics"]["decisiveness"],
                0.05);
  }
}

TEST(GpuTest, LogitsInFloatAreTheCpus) {
  if (ListGpus().gpus().empty()) GTEST_SKIP() << "NOT RUN: needs a GPU";
  const TinyModel model;
  const Weights on_card =
      Weights::Load(model.path(), {c10::Device(c10::kCUDA, 0)}, IgnoreProgress)
          .value();
  const Tokens tokens = {3, 5, 6, 7, 4};
  EXPECT_LT(MaxDifference(AllLogits(on_card, tokens).cpu(),
                          AllLogits(model.Load(), tokens)),
            1e-4);
}

TEST(GpuTest, OneCard) { ExpectEveryMethodFollowsTheCpu(1); }
TEST(GpuTest, TwoCardsOverNccl) { ExpectEveryMethodFollowsTheCpu(2); }

}  // namespace
}  // namespace temper
