// The whole product on the practice model.
#include "common/base/home.h"
#include "tests/support/fleet.h"

namespace temper {
namespace {

using PracticeTest = Fleet;
using testing::HasSubstr;

constexpr const char* kPracticeRecipe =
    "{lr: 3e-3, steps: 30, lora: {rank: 4, dropout: 0.1}}";
constexpr const char* kPracticeCampaign =
    "{name: small, replicate_share: 0, options: {panel_items: 20}}";

TEST_F(PracticeTest, APrGoesFromSubmitToBoardToExportAcrossARestart) {
  const auto start = [&] {
    auto up = Spawn({"temper", "up", "--port", "0", "--http-port", "0"}, "up");
    EXPECT_TRUE(Eventually([&] { return Exists(home() / kAddressFile); }));
    return up;
  };
  auto up = start();
  const Path campaign = folder_.Write("campaign.yaml", kPracticeCampaign);
  ASSERT_EQ(Temper({"campaign", "create", campaign}).code, 0);
  const Output refused =
      Temper({"submit", folder_.Write("deep.yaml", "steps: 0\nlayers: 3")});
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.errors,
              HasSubstr("deep.yaml:2: layers: layer 3 does not exist"));
  EXPECT_EQ(Submit(kPracticeRecipe, {"--wait"}), "1");
  EXPECT_EQ(Submit(kPracticeRecipe, {"--set", "lr=1e-3", "--parent", "1"}),
            "2");
  up->Stop(absl::Minutes(1));
  ASSERT_EQ(up->Wait({}), 0);
  EXPECT_THAT(Temper({"board"}).errors, HasSubstr("temper up"));

  up = start();
  ASSERT_EQ(Temper({"wait", "2"}).code, 0);
  EXPECT_EQ(Temper({"board", "--json"}).json()["rows"].size(), 2U);
  EXPECT_THAT(Temper({"show", "2"}).out,
              testing::ContainsRegex("\\* +lr +0.001 +0.003"));
  EXPECT_THAT(Temper({"logs", "1"}).out, HasSubstr("train 30/30"));

  EXPECT_GT(Temper({"export", "1", folder_.path() / "tuned", "--json"})
                .json()["metrics"]["weight_drift"],
            0);
}

TEST_F(PracticeTest, ARunThatPeakedEarlyIsScoredAndExportedAtItsLastStep) {
  const auto up =
      Spawn({"temper", "up", "--port", "0", "--http-port", "0"}, "up");
  ASSERT_TRUE(Eventually([&] { return Exists(home() / kAddressFile); }));
  ASSERT_EQ(Temper({"campaign", "create",
                    folder_.Write("campaign.yaml", kPracticeCampaign)})
                .code,
            0);
  folder_.Write("talk.jsonl", R"({"prompt": "say tea", "completion": "tea"})");
  Submit(
      "{lr: 1e-2, steps: 100, eval_at: [0, 2], replay: {share: 0.1, file: "
      "talk.jsonl}}",
      {"--wait"});
  const Json curve = Temper({"show", "1", "--json"}).json()["curve"];
  const Json board = Temper({"board", "--split", "public", "--json"}).json();
  const Json& row = board["rows"][0];
  ASSERT_EQ(curve.size(), 3U);
  EXPECT_EQ(curve[0]["score"], board["base"]["score"]);
  EXPECT_GT(curve[0]["score"], row["score"]);
  EXPECT_EQ(curve[2]["score"], row["score"]);
  EXPECT_THAT(row["notes"].dump(), HasSubstr("brings its own data"));
  EXPECT_THAT(Temper({"show", "1"}).out,
              HasSubstr("  retention\n    1.000 │█"));

  ASSERT_EQ(Temper({"export", "1", folder_.path() / "tuned"}).code, 0);
  const Path again = folder_.Write(
      "again.yaml",
      "{model: tuned, options: {panel_items: 20, score: test_acc}}");
  const Json rescored = Temper({"run", folder_.Write("none.yaml", "steps: 0"),
                                "--campaign", again, "--json"})
                            .json();
  for (const char* metric :
       {"test_acc", "train_acc", "decisiveness", "answer_rate"}) {
    EXPECT_EQ(rescored["metrics"][metric], row["metrics"][metric]) << metric;
  }
}

TEST_F(PracticeTest, TheModelHasPreferencesToLose) {
  const Json metrics =
      Temper({"run", folder_.Write("none.yaml", "steps: 0"), "--json"})
          .json()["metrics"];
  // The planted utilities, learned exactly, would give 0.73 and 1.
  EXPECT_GT(metrics["decisiveness"], 0.6);
  EXPECT_GT(metrics["order_consistency"], 0.9);
}

TEST_F(PracticeTest, CheckEstimatesFromAConfigAlone) {
  folder_.Write(
      "big/config.json",
      R"({"model_type": "qwen2", "num_hidden_layers": 48, "hidden_size": 5120,
    "intermediate_size": 13824, "num_attention_heads": 40, "num_key_value_heads": 8, "vocab_size": 152064})");
  const Json estimate =
      Temper({"check",
              folder_.Write("r.yaml", "{lr: 1, steps: 1, lora: {rank: 32}}"),
              "--json", "--campaign",
              folder_.Write("c.yaml", "{model: big, gpus: 4}")})
          .json()["estimate"];
  EXPECT_EQ(estimate["parameters"], 14'770'033'664);
  EXPECT_EQ(estimate["trainable_parameters"], 137'625'600);
  EXPECT_EQ(estimate["memory"].size(), 4U);
}

TEST_F(PracticeTest, WordsThatTheModelCannotSpellAreRefused) {
  folder_.Write(
      "panel.yaml",
      "wordings: ['A {a} B {b}']\nitems: [tea, jam, ink, fog, zebras]");
  const Output output = Temper(
      {"run", folder_.Write("r.yaml", "steps: 0"), "--campaign",
       folder_.Write("c.yaml",
                     "options: {secret_panel: panel.yaml, panel_items: 5}")});
  EXPECT_EQ(output.code, 2);
  EXPECT_THAT(output.errors, testing::ContainsRegex("cannot spell.*zebras"));
}

TEST_F(PracticeTest, CommandsWithoutAServer) {
  const Json topology = Temper({"topology", "--json"}).json();
  EXPECT_EQ(topology["test_edges"].dump(),
            "[[0,1],[0,3],[0,4],[2,5],[3,4],[4,5]]");
  const Path recipe = folder_.Write("r.yaml", kPracticeRecipe);
  const Json checked =
      Temper({"check", "--set", "lora.rank=8", recipe, "--json"}).json();
  EXPECT_EQ(checked["recipe"]["lora"]["alpha"], 16);
  EXPECT_THAT(Temper({"check", recipe, "--show-tokens"}).out,
              HasSubstr("[<end>]"));
  EXPECT_EQ(Temper({"check", "missing.yaml"}).code, 2);
  EXPECT_EQ(Temper({"check", recipe, "--nonsense"}).code, 2);
  for (const char* command :
       {"demo", "up", "campaign", "check", "topology", "run", "submit", "wait",
        "show", "logs", "cancel", "retry", "place", "export", "list", "queue",
        "workers", "events", "board"}) {
    EXPECT_THAT(Temper({command, "--help"}).out,
                HasSubstr(absl::StrCat("Example: temper ", command)));
  }
}

}  // namespace
}  // namespace temper
