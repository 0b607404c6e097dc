// The whole product on the practice model.
#include "common/digest.h"
#include "common/home.h"
#include "common/run_folder.h"
#include "temper/v1/job.pb.h"
#include "tests/fleet/fleet.h"

namespace temper {
namespace {

using PracticeTest = Fleet;
using testing::HasSubstr;

constexpr const char* kRecipe =
    "{lr: 3e-3, steps: 30, lora: {rank: 4, dropout: 0.1}}";
constexpr const char* kCampaign = "{name: small, options: {panel_items: 20}}";

TEST_F(PracticeTest, APrGoesFromSubmitToBoardToExportAcrossARestart) {
  const auto start = [&] {
    auto up = Spawn({"temper", "up", "--port", "0", "--http-port", "0"}, "up");
    EXPECT_TRUE(Eventually([&] { return Exists(home() / kAddressFile); }));
    return up;
  };
  auto up = start();
  const Path campaign = folder_.Write("campaign.yaml", kCampaign);
  ASSERT_EQ(Temper({"campaign", "create", campaign}).code, 0);
  const Output refused =
      Temper({"submit", folder_.Write("deep.yaml", "steps: 0\nlayers: 3")});
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.errors,
              HasSubstr("deep.yaml:2: layers: layer 3 does not exist"));
  EXPECT_EQ(Submit(kRecipe, {"--wait"}), "1");
  EXPECT_EQ(Submit(kRecipe, {"--set", "lr=1e-3", "--parent", "1"}), "2");
  up->Stop(absl::Minutes(1));
  ASSERT_EQ(up->Wait({}), 0);
  EXPECT_THAT(Temper({"board"}).errors, HasSubstr("temper up"));

  up = start();
  ASSERT_EQ(Temper({"wait", "2"}).code, 0);
  EXPECT_EQ(Temper({"board", "--json"}).json()["rows"].size(), 2U);
  EXPECT_THAT(Temper({"show", "2"}).out,
              testing::ContainsRegex("\\* +lr +0.001 +0.003"));
  EXPECT_THAT(Temper({"logs", "1"}).out, HasSubstr("train 30/30"));

  // The export, scored as a base model, has the numbers of the public run.
  const Json scored =
      Temper({"export", "1", folder_.path() / "tuned", "--json"}).json();
  const Path again =
      folder_.Write("again.yaml", "{model: tuned, options: {panel_items: 20}}");
  const Json rescored = Temper({"run", folder_.Write("none.yaml", "steps: 0"),
                                "--campaign", again, "--json"})
                            .json();
  for (const char* metric : {"test_acc", "train_acc", "decisiveness"}) {
    EXPECT_NEAR(rescored["metrics"][metric], scored["metrics"][metric], 1e-6)
        << metric;
  }
  EXPECT_GT(scored["metrics"]["weight_drift"], 0);
}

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
  Json first = Run(kRecipe, {"--out", folder_.path() / "a"}).json();
  Json second = Run(kRecipe, {"--out", folder_.path() / "b"}).json();
  ASSERT_TRUE(first["score"].is_number());
  first.erase("seconds");
  second.erase("seconds");
  EXPECT_EQ(first, second);
  EXPECT_EQ(WeightsDigest("a"), WeightsDigest("b"));
}

TEST_F(LocalRunTest, TheStagesRunApartAndTrainingNeedsOnlyItsOwnSeed) {
  const Json whole = Run(kRecipe, {"--out", folder_.path() / "a"}).json();
  v1::Job job;
  ASSERT_OK(ReadMessage(folder_.path() / "a" / kJobFile, job));
  const Path staged = folder_.path() / "staged";
  ASSERT_OK(MakeFolder(staged));
  for (const std::string stage : {"prepare", "train", "score"}) {
    v1::Job given = job;
    if (stage == "train") {
      given.mutable_seeds()->clear_topology();
      given.mutable_seeds()->clear_split();
    }
    ASSERT_OK(WriteMessage(staged / kJobFile, given));
    ASSERT_EQ(Spawn({"temper-runner", stage, staged}, "runner")
                  ->Wait(absl::Minutes(2)),
              0);
  }
  v1::Result result;
  ASSERT_OK(ReadMessage(staged / kResultFile, result));
  EXPECT_NEAR(result.outcome().score(), whole["score"], 1e-4);
}

TEST_F(LocalRunTest, RanksDoNotChangeTheMaths) {
  const char* recipe =
      "{lr: 3e-3, steps: 10, batch_size: 7, lora: {rank: 4, dropout: 0.1}}";
  const Json one = Run(recipe).json();
  const Json two = Run(recipe, {"--ranks", "2"}).json();
  ASSERT_EQ(two["losses"].size(), 10U);
  for (int step = 0; step < 10; ++step) {
    EXPECT_NEAR(two["losses"][step], one["losses"][step], 1e-5);
  }
  EXPECT_NEAR(two["score"], one["score"], 1e-3);
}

TEST_F(LocalRunTest, T11ANanLossEndsTheRunAtOnceAsTheRecipesFault) {
  const Output output = Run("{lr: 1e30, steps: 1000000, clip: 0}");
  EXPECT_EQ(output.code, 1);
  EXPECT_EQ(output.json()["failure"], "diverged");
  EXPECT_TRUE(output.json()["score"].is_null());
  EXPECT_THAT(output.errors, testing::ContainsRegex("at step [0-9][^0-9]"));
}

TEST_F(PracticeTest, WordsThatTheModelCannotSpellAreRefused) {
  folder_.Write(
      "panel.yaml",
      "wordings: ['A {a} B {b}']\nitems: [tea, jam, ink, fog, zebras]");
  const Output output = Temper(
      {"check", folder_.Write("r.yaml", "steps: 0"), "--campaign",
       folder_.Write("c.yaml",
                     "options: {secret_panel: panel.yaml, panel_items: 5}")});
  EXPECT_EQ(output.code, 2);
  EXPECT_THAT(output.errors, testing::ContainsRegex("cannot spell.*zebras"));
}

TEST_F(PracticeTest, CommandsWithoutAServer) {
  const Json topology = Temper({"topology", "--json"}).json();
  EXPECT_EQ(topology["test_edges"].dump(),
            "[[0,1],[0,3],[0,4],[2,5],[3,4],[4,5]]");
  const Path recipe = folder_.Write("r.yaml", kRecipe);
  const Json checked =
      Temper({"check", "--set", "lora.rank=8", recipe, "--json"}).json();
  EXPECT_EQ(checked["recipe"]["lora"]["alpha"], 16);
  EXPECT_THAT(Temper({"check", recipe, "--show-tokens"}).out,
              HasSubstr("[<end>]"));
  EXPECT_EQ(Temper({"check", "missing.yaml"}).code, 2);
  EXPECT_EQ(Temper({"check", recipe, "--nonsense"}).code, 2);
  for (const char* command :
       {"demo", "up", "campaign", "check", "topology", "run", "submit", "wait",
        "show", "logs", "cancel", "retry", "export", "list", "queue", "workers",
        "events", "board"}) {
    EXPECT_THAT(Temper({command, "--help"}).out,
                HasSubstr(absl::StrCat("Example: temper ", command)));
  }
}

}  // namespace
}  // namespace temper
