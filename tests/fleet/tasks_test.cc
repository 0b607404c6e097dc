// The three studies, through the real programs.
#include <cmath>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/examples.h"
#include "common/base/json_file.h"
#include "gmock/gmock.h"
#include "tests/support/fleet.h"

namespace temper {
namespace {

using testing::HasSubstr;

class TasksTest : public Fleet {
 protected:
  Output Run(const std::string& campaign, const std::string& recipe,
             const std::string& ranks = "1") {
    return Temper({"run", folder_.Write("r.yaml", recipe), "--campaign",
                   folder_.Write("c.yaml", campaign), "--ranks", ranks,
                   "--json"});
  }

  // Checks that the loss falls, and is the same on two ranks.
  Json Train(const std::string& campaign, const std::string& recipe) {
    Json one = Run(campaign, recipe).json();
    const Json& losses = one["losses"];
    EXPECT_LT(losses.back(), losses[0]);
    const Json two = Run(campaign, recipe, "2").json()["losses"];
    for (int step = 0; step < 5; ++step) {
      EXPECT_NEAR(two[step], losses[step], 1e-4 * losses[0].get<double>());
    }
    return one;
  }
};

TEST_F(TasksTest, AComposerLearnsAndRefusesKeysThatMeanNothingToIt) {
  const std::string campaign = "{task: group-composition, options: {depth: 8}}";
  const Json result = Train(
      campaign, "{lr: 3e-3, steps: 100, batch_size: 64, options: {group: S3}}");
  EXPECT_NEAR(result["metrics"]["parameters"], 45'000, 3000);
  EXPECT_EQ(result["score"], result["metrics"]["recovery"]);
  EXPECT_THAT(Run(campaign, "{lr: 1, steps: 1, replay: 0.1}").errors,
              HasSubstr("replay: means nothing to the task"));
}

TEST_F(TasksTest, AnAblationTrainsOnATextFileAndItsPerplexityHasNoCap) {
  std::string text;
  for (int i = 0; i < 2000; ++i) absl::StrAppend(&text, "line ", i, "\r\n");
  folder_.Write("text.txt", text);
  const std::string campaign =
      "{task: ablation, options: {train: text.txt, context: 16, layers: 2}}";
  EXPECT_LT(Train(campaign,
                  "{lr: 1e-2, steps: 40, options: {routing: on, latent: on, "
                  "memory: on}}")["score"],
            3);
  EXPECT_THAT(
      Run("{task: ablation, options: {train: text.txt, heldout: text.txt}}",
          "steps: 0")
          .errors,
      HasSubstr("start with the same text"));
  const Json wild =
      Run(campaign, "{lr: 3, steps: 1, schedule: constant}").json();
  EXPECT_GT(wild["metrics"]["perplexity"], 1e9);
  EXPECT_DOUBLE_EQ(wild["metrics"]["perplexity"],
                   std::exp(wild["score"].get<double>()));
}

TEST_F(TasksTest, AHybridComesNearerToItsTeacher) {
  for (const auto& [name, content] :
       client::ExampleFiles("linearize/practice")) {
    folder_.Write(name, content);
  }
  const std::string campaign =
      "{task: linearize, options: {train: train.jsonl, questions: "
      "questions.csv}}";
  const Json raw = Run(campaign, "{steps: 0, options: {replaced: 2}}").json();
  const Json taught = Train(campaign,
                            "{lr: 3e-3, steps: 80, lora: {rank: 4}, modules: "
                            "mlp, options: {replaced: 2, matching: 1}}");
  EXPECT_LT(raw["metrics"]["gap_high"], 0);
  EXPECT_GT(taught["score"], raw["score"]);
  EXPECT_GT(taught["metrics"]["capacity"],
            raw["metrics"]["capacity"].get<double>() + 0.3);
  // The first new layer's input is the teacher's own.
  const Json& layers = taught["tables"][0]["rows"];
  EXPECT_EQ(layers[0][1], layers[0][2]);
  EXPECT_NE(layers[1][1], layers[1][2]);
  EXPECT_EQ(Run(campaign,
                "{lr: 1e-3, steps: 2, lora: {rank: 4}, optimizer: riemannion}")
                .code,
            0);
  EXPECT_THAT(Run(campaign, "{steps: 0, layers: [0, 1]}").errors,
              HasSubstr("options.replaced is 1"));
}

}  // namespace
}  // namespace temper
