// From a PR to a folder that can be shipped, and talked to.
#include "absl/strings/str_cat.h"
#include "common/base/home.h"
#include "tests/support/fleet.h"

namespace temper {
namespace {

using testing::HasSubstr;

using ShippingTest = Fleet;

TEST_F(ShippingTest, AnExportHasItsTypeItsCardAndItsLoss) {
  const auto fleet = Spawn(
      {"temper", "up", "--workers", "1", "--port", "0", "--http-port", "0"},
      "up");
  ASSERT_TRUE(Eventually([&] { return Temper({"workers"}).code == 0; }));
  const Path cases = FixturePath("data-cases");
  const Path campaign = folder_.Write(
      "c.yaml",
      absl::StrCat("{task: questions, replicate_share: 0, model: ",
                   (cases / "_model").string(),
                   ", options: {damage_prompts: 3, score: [accuracy, "
                   "preservation], match: number, train: ",
                   (cases / "numbers/train.jsonl").string(), ", questions: ",
                   (cases / "numbers/questions.jsonl").string(), "}}"));
  ASSERT_EQ(Temper({"campaign", "create", campaign}).code, 0);
  Submit("{title: '<b>Slight</b>', lr: 1e-7, steps: 2, lora: {rank: 2}}",
         {"--wait"});
  Submit("{lr: 1e-2, steps: 20}", {"--wait"});
  const auto rounded = [&](const std::string& pr, const std::string& type) {
    return Temper({"export", pr, folder_.path() / (pr + type), "--dtype", type,
                   "--json"})
        .json()["rounded_away"]
        .get<double>();
  };
  // A slight change is lost whole, and a large one hardly at all.
  EXPECT_GT(rounded("1", "bf16"), 0.9);
  EXPECT_EQ(rounded("2", "float32"), 0);
  const double narrow = rounded("2", "bf16");
  EXPECT_LT(narrow, 0.02);
  // float16 has three more bits.
  EXPECT_NEAR(narrow / rounded("2", "FP16"), 8, 1);
  EXPECT_EQ(
      ReadJsonObject(folder_.path() / "2FP16/config.json").value()["dtype"],
      "float16");
  EXPECT_NEAR(2.0 *
                  std::filesystem::file_size(folder_.path() /
                                             "2bf16/model.safetensors") /
                  std::filesystem::file_size(folder_.path() /
                                             "2float32/model.safetensors"),
              1, 0.1);
  EXPECT_THAT(
      ReadFile(folder_.path() / "1bf16/README.md").value(),
      testing::AllOf(testing::StartsWith("---\nlibrary_name: transformers\n"),
                     HasSubstr("lora.rank: 2"), HasSubstr("before rounding"),
                     HasSubstr("talk |"), testing::Not(HasSubstr("# <b>"))));
  EXPECT_EQ(Temper({"export", "1", folder_.path() / "x", "--adapter", "--dtype",
                    "bf16"})
                .code,
            2);

  const Path said = folder_.Write("said", "What is 6 times 7?\n");
  const auto chat = [&](const std::string& words) {
    const Path out = folder_.path() / "chat.out";
    RemoveAll(out);
    const auto shell =
        Subprocess::Start(
            {.command = {"/bin/sh", "-c",
                         absl::StrCat(
                             SiblingProgram("temper").string(), " chat ", words,
                             " --max-tokens 8 --json <", said.string())},
             .environment = {{"TEMPER_HOME", home().string()}},
             .output = out,
             .errors = folder_.path() / "chat.err"})
            .value();
    EXPECT_EQ(shell->Wait(absl::Minutes(1)), 0)
        << ReadFile(folder_.path() / "chat.err").value();
    return ReadJsonObject(out).value()["turns"][0];
  };
  const Json both = chat("2 --beside-base");
  EXPECT_NE(both["base"], both["tuned"]);
  EXPECT_EQ(chat((folder_.path() / "2float32").string())["tuned"],
            both["tuned"]);
  ASSERT_EQ(
      Temper({"export", "1", folder_.path() / "adapter", "--adapter"}).code, 0);
  EXPECT_EQ(chat((folder_.path() / "adapter").string())["tuned"], both["base"]);
  EXPECT_THAT(
      Temper({"chat", folder_.path() / "2bf16", "--beside-base"}).errors,
      HasSubstr("--model"));
  EXPECT_THAT(Temper({"chat", folder_.path()}).errors,
              HasSubstr("config.json"));
}

}  // namespace
}  // namespace temper
