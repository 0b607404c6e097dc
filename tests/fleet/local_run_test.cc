// `temper run` and the runner, on the practice model.
#include "common/base/digest.h"
#include "common/base/resources.h"
#include "common/run/adapter_folder.h"
#include "common/run/machine.h"
#include "common/run/run_folder.h"
#include "temper/v1/job.pb.h"
#include "tests/support/fleet.h"

namespace temper {
namespace {

constexpr const char* kRecipe =
    "{lr: 3e-3, steps: 30, lora: {rank: 4, dropout: 0.1}}";
constexpr const char* kCampaign = "{name: small, options: {panel_items: 20}}";

class LocalRunTest : public Fleet {
 protected:
  Output Run(const std::string& recipe, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(),
                 {"run", folder_.Write("recipe.yaml", recipe), "--json",
                  "--campaign", folder_.Write("campaign.yaml", kCampaign)});
    return Temper(flags);
  }

  std::string WeightsDigest(const Path& folder) {
    return Sha256OfFile(folder_.path() / folder / "model.safetensors").value();
  }
};

TEST_F(LocalRunTest, TwoIdenticalRunsGiveIdenticalNumbers) {
  Json first = Run(kRecipe, {"--out", folder_.path() / "a", "--merge"}).json();
  Json second = Run(kRecipe, {"--out", folder_.path() / "b", "--merge"}).json();
  ASSERT_TRUE(first["score"].is_number());
  for (const char* varies : {"seconds", "peak_bytes"}) {
    first.erase(varies);
    second.erase(varies);
  }
  EXPECT_EQ(first, second);
  EXPECT_EQ(WeightsDigest("a"), WeightsDigest("b"));
}

TEST_F(LocalRunTest, TheStagesRunApartAndTrainingNeedsOnlyItsOwnSeed) {
  const Json whole = Run(kRecipe, {"--out", folder_.path() / "a"}).json();
  v1::Job job;
  ASSERT_OK(run::ReadMessage(folder_.path() / "a" / run::kJobFile, job));
  const Path staged = folder_.path() / "staged";
  ASSERT_OK(MakeFolder(staged));
  for (const std::string stage : {"prepare", "train", "score"}) {
    v1::Job given = job;
    if (stage == "train") {
      given.mutable_seeds()->clear_topology();
      given.mutable_seeds()->clear_split();
    }
    ASSERT_OK(run::WriteMessage(staged / run::kJobFile, given));
    ASSERT_EQ(Spawn({"temper-runner", stage, staged}, "runner")
                  ->Wait(absl::Minutes(2)),
              0);
  }
  v1::Result result;
  ASSERT_OK(run::ReadMessage(staged / run::kResultFile, result));
  EXPECT_NEAR(result.outcome().score(), whole["score"], 1e-4);
}

TEST_F(LocalRunTest, RanksDoNotChangeTheMathsAndShareTheOptimizersMemory) {
  for (const char* method :
       {"l2_sp: 0.1", "optimizer: muon", "lora: {rank: 4, dropout: 0.1}"}) {
    const std::string recipe =
        absl::StrCat("{lr: 1e-3, steps: 10, batch_size: 7, ", method, "}");
    const Json one = Run(recipe).json();
    for (const int ranks : {2, 4}) {
      SCOPED_TRACE(absl::StrCat(method, " on ", ranks));
      const Json many = Run(recipe, {"--ranks", absl::StrCat(ranks)}).json();
      ASSERT_EQ(many["losses"].size(), 10U);
      for (int step = 0; step < 10; ++step) {
        EXPECT_NEAR(many["losses"][step], one["losses"][step], 1e-5);
      }
      EXPECT_NEAR(many["score"], one["score"], 1e-3);
      // Tensors stay whole, so the shares are not quite even.
      EXPECT_NEAR(many["optimizer_bytes"].get<double>() /
                      one["optimizer_bytes"].get<double>(),
                  1.0 / ranks, 0.04);
    }
  }
}

TEST_F(LocalRunTest, InBf16AScoreDependsOnNeitherHalvingsNorRanks) {
  folder_.Write("rows.jsonl",
                ResourceAt("examples/questions/practice/train.jsonl"));
  folder_.Write("questions.csv",
                ResourceAt("examples/questions/practice/questions.csv"));
  const Path campaign =
      folder_.Write("c.yaml",
                    "{task: questions, compute: bf16, options: {train: "
                    "rows.jsonl, questions: questions.csv, panel_items: 20}}");
  const Path run = folder_.path() / "a";
  ASSERT_EQ(Temper({"run", folder_.Write("r.yaml", "{lr: 1e-3, steps: 10}"),
                    "--campaign", campaign, "--out", run})
                .code,
            0);
  ASSERT_OK(MakeFolder(run / run::kWeightsFolder));
  for (const std::string& name : ListFolder(run)) {
    if (name == run::kWeightsFolder) continue;
    ASSERT_OK(Copy(run / name, run / run::kWeightsFolder / name));
  }
  const auto score = [&](const std::string& flag) {
    EXPECT_EQ(Spawn({"temper-runner", "score", run, flag}, "runner")
                  ->Wait(absl::Minutes(2)),
              0);
    Json result = ReadJsonObject(run / run::kResultFile).value();
    result["outcome"]["metrics"].erase(
        "weight_drift");  // The ranks sum it in another order.
    return nlohmann::json{result["outcome"]["metrics"], result["detail"]};
  };
  const nlohmann::json whole = score("--halvings=0");
  EXPECT_EQ(score("--halvings=3"), whole);
  EXPECT_EQ(score("--ranks=3"), whole);
}

TEST_F(LocalRunTest, AKilledRunResumesToTheSameWeightsBitForBit) {
  Run("{lr: 3e-3, steps: 150, lora: {rank: 4, dropout: 0.1}, replay: 0.3, kl: "
      "1, l2_sp: 0.1}",
      {"--out", folder_.path() / "whole"});
  const Path run = folder_.path() / "broken";
  ASSERT_OK(MakeFolder(run));
  for (const char* file : {"job.json", "rows.jsonl"}) {
    ASSERT_OK(Copy(folder_.path() / "whole" / file, run / file));
  }
  const auto start = [&] {
    return Spawn({"temper-runner", "train", run, "--checkpoint-seconds=0",
                  absl::StrCat("--threads=", run::AvailableCores())},
                 "runner");
  };
  for (const int step : {5, 20, 40}) {
    const auto killed_on_leaving = start();
    ASSERT_TRUE(Eventually([&] {
      v1::Progress progress;
      return run::ReadMessage(run / run::kProgressFile, progress).ok() &&
             progress.has_loss() && progress.done() >= step;
    }));
  }
  ASSERT_EQ(start()->Wait(absl::Minutes(2)), 0);
  EXPECT_THAT(ReadFile(folder_.path() / "runner.errors").value(),
              testing::HasSubstr("resume"));
  EXPECT_FALSE(Exists(folder_.path() / "whole/model.safetensors"));
  EXPECT_EQ(Sha256OfFile(run / run::kWeightsFolder / run::kAdapterFile).value(),
            Sha256OfFile(folder_.path() / "whole" / run::kAdapterFile).value());
}

TEST_F(LocalRunTest, AnAdapterIsKeptReadyToChatWithAndMergedOnlyIfAsked) {
  constexpr const char* kLora = "{lr: 3e-3, steps: 3, lora: {rank: 4}}";
  const Path adapter = folder_.path() / "adapter";
  ASSERT_EQ(Run(kLora, {"--out", adapter}).code, 0);
  EXPECT_EQ(ReadJsonObject(adapter / run::kAdapterConfigFile)
                .value()["base_model_name_or_path"],
            "practice");
  const Path merged = folder_.path() / "merged";
  ASSERT_EQ(Run(kLora, {"--out", merged, "--merge"}).code, 0);
  EXPECT_TRUE(Exists(merged / "model.safetensors"));
  EXPECT_FALSE(run::IsAdapterFolder(merged));
  EXPECT_EQ(Run(kLora, {"--merge"}).code, 2);
}

TEST_F(LocalRunTest, ANanLossEndsTheRunAtOnceAsTheRecipesFault) {
  const Output output = Run("{lr: 1e30, steps: 1000000, clip: 0}");
  EXPECT_EQ(output.code, 1);
  EXPECT_EQ(output.json()["failure"], "diverged");
  EXPECT_TRUE(output.json()["score"].is_null());
  EXPECT_THAT(output.errors, testing::ContainsRegex("at step [0-9][^0-9]"));
}

}  // namespace
}  // namespace temper
