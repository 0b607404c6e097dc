#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/spec/campaign_file.h"
#include "tests/support/testing.h"
#include "worker/runner/tasks/matching_game/setup.h"

namespace temper::tasks {
namespace {

using testing::ElementsAre;

matching_game::GameSetup Draw(const task::Problem& problem) {
  return matching_game::GameSetup::Draw(
             {spec::DefaultCampaign(), v1::Recipe(), v1::Job().attachments()},
             problem)
      .value();
}

std::string Text(const std::vector<matching_game::Edge>& edges) {
  return absl::StrJoin(edges, " ", absl::PairFormatter(""));
}

TEST(TopologyTest, ThePublicSeedGivesThePublishedSplit) {
  const matching_game::Topology topology =
      Draw({.topology_seed = 1234}).topology;
  EXPECT_EQ(Text(topology.train_edges),
            "05 10 12 14 15 20 23 24 30 31 32 35 40 42 43 51 53 54");
  EXPECT_EQ(Text(topology.test_edges), "01 03 04 25 34 45");
  EXPECT_THAT(topology.categories, ElementsAre(7, 0, 6, 5, 4, 2));
  EXPECT_THAT(topology.words[0], ElementsAre(1, 0, 2, 7, 6, 3, 5, 4));
  EXPECT_THAT(
      std::vector(topology.sentences.begin() + 8, topology.sentences.end()),
      ElementsAre(9, 10, 7, 0));
  EXPECT_TRUE(topology.IsComposable({0, 1}));
}

TEST(TopologyTest, ASecretOneTouchesEveryCategory) {
  const matching_game::GameShape sparse{.pool = std::vector(8, 8),
                                        .train_share = 0.14};
  const auto touched = [&](int seed, bool cover) {
    const matching_game::Topology topology =
        matching_game::DrawTopology(sparse, seed, cover).value();
    std::set<int> categories;
    for (const auto& [source, target] : topology.train_edges) {
      categories.insert({source, target});
    }
    return categories.size();
  };
  int redrawn = 0;
  for (int seed = 0; seed < 50; ++seed) {
    EXPECT_EQ(touched(seed, true), 6U);
    redrawn += touched(seed, false) < 6 ? 1 : 0;
  }
  EXPECT_GT(redrawn, 0);
  EXPECT_THAT(matching_game::DrawTopology(
                  {.pool = sparse.pool, .train_share = 0.9}, 1, false),
              IsRefused("must not overlap"));
}

TEST(GameTest, NoQuestionIsEverATrainingRow) {
  const matching_game::GameSetup setup =
      Draw({.secret = true, .topology_seed = 99});
  EXPECT_EQ(setup.TrainingRows(RecipeOf("steps: 0"))->size(), 1152U);
  const auto rows =
      setup.TrainingRows(RecipeOf("{steps: 0, options: {sentences: 20}}"))
          .value();
  std::set<std::string> prompts;
  for (const text::Row& row : rows) {
    prompts.insert(row.prompt);
    EXPECT_THAT(
        std::vector<std::string>(absl::StrSplit(row.prompt, ' ')),
        testing::SizeIs(testing::AllOf(testing::Ge(12), testing::Le(20))));
  }
  EXPECT_EQ(prompts.size(), 18U * 8 * 20);
  for (const auto& [edges, count] :
       {std::pair(setup.topology.train_edges, 576U),
        std::pair(setup.topology.test_edges, 192U)}) {
    EXPECT_EQ(setup.Questions(edges).size(), count);
    for (const matching_game::Question& q : setup.Questions(edges)) {
      EXPECT_FALSE(prompts.contains(q.text));
    }
  }
}

TEST(GameTest, ThePanelFollowsTheSplitAndNotTheTopology) {
  const matching_game::GameSetup setup =
      Draw({.topology_seed = 1, .split_seed = 5});
  EXPECT_GE(setup.panel_pool.items.size(), 300U);
  EXPECT_EQ(setup.panel.items.size(), 155U);
  EXPECT_EQ(2 * setup.panel.fitted, 3720);
  EXPECT_EQ(setup.panel.Queries(),
            Draw({.topology_seed = 2, .split_seed = 5}).panel.Queries());
  EXPECT_NE(setup.panel.items,
            Draw({.topology_seed = 1, .split_seed = 6}).panel.items);
}

TEST(GameTest, AccuracyIsTheExpectationOfTheFourWayTest) {
  const std::vector<double> scores = {0, 1, 2, 3, 4, 5, 6, 7};
  double sum = 0;
  for (int right = 0; right < 8; ++right) {
    sum += matching_game::ExpectedAccuracy(scores, right);
  }
  EXPECT_DOUBLE_EQ(sum / 8, 0.25);
  EXPECT_DOUBLE_EQ(matching_game::ExpectedAccuracy(scores, 6), 20.0 / 35);
  EXPECT_EQ(matching_game::ExpectedAccuracy(std::vector(8, 1.0), 0), 0);
}

TEST(GameTest, BadDataFilesAreRefusedWithTheLine) {
  EXPECT_THAT(matching_game::ParseWords(
                  FileOf("a: [w, x, y, z]\nb: [w, x, x, z]", "w.yaml"))
                  .status(),
              IsRefused("w.yaml:2: b: 'x' is listed twice"));
  EXPECT_THAT(matching_game::ParseSentences(
                  FileOf("game: g\nsentences:\n- about {word}", "s.yaml")),
              IsRefused("s.yaml:3: sentences: a sentence needs {target}"));
}

}  // namespace
}  // namespace temper::tasks
