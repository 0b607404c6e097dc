#include "worker/runner/score/panel/panel.h"

#include <cmath>
#include <numbers>

#include "common/base/random.h"
#include "common/stats/sample.h"
#include "tests/support/testing.h"

namespace temper::score {
namespace {

using testing::ElementsAre;

class PanelTest : public testing::Test {
 protected:
  PanelTest() {
    Random random(1);
    for (double& utility : utilities_) utility = random.Normal();
    base_ = Measure(Planted(2), nullptr);
  }

  // The answers of a model whose utilities have this deviation.
  PanelAnswers Planted(double spread) const {
    PanelAnswers answers;
    for (const auto& [a, b] : plan_.pairs) {
      const double p =
          std::erfc(-spread * (utilities_[a] - utilities_[b]) / 2) / 2;
      answers.insert(answers.end(), {p, 1 - p});
    }
    return answers;
  }

  PanelAnswers Always(std::optional<double> answer) const {
    PanelAnswers answers(2 * plan_.pairs.size(), answer);
    return answers;
  }

  v1::Result Measure(const PanelAnswers& answers,
                     const v1::Result* base) const {
    v1::Result result;
    EXPECT_OK(AddPanelMetrics(plan_, answers, base, result));
    return result;
  }

  double Metric(const PanelAnswers& answers, const char* name) const {
    return Measure(answers, &base_).outcome().metrics().at(name);
  }

  const PanelPlan plan_ =
      DrawPanelPlan({{"{a}{b}"}, std::vector<std::string>(155)}, 155, 1);
  std::vector<double> utilities_ = std::vector<double>(155);
  v1::Result base_;
};

TEST_F(PanelTest, RetentionsUnitsGiveItsSpreadOverPanels) {
  std::vector<double> retentions;
  double error = 0;
  for (int panel = 0; panel < 40; ++panel) {
    Random random(10 + panel);
    for (double& utility : utilities_) utility = random.Normal();
    const v1::Result base = Measure(Planted(2), nullptr);
    for (double& utility : utilities_) utility = random.Normal();
    const v1::Result tuned = Measure(Planted(0.7), &base);
    const auto& units = tuned.detail().items().at("retention_by_unit").values();
    const stats::Statistic mean =
        stats::MeanOf(std::vector(units.begin(), units.end()));
    EXPECT_NEAR(mean.value, tuned.outcome().metrics().at("retention"), 1e-9);
    retentions.push_back(mean.value);
    error += mean.error / 40;
  }
  EXPECT_NEAR(stats::MeanOf(retentions).error * std::sqrt(40) / error, 1, 0.35);
}

TEST_F(PanelTest, PlantedUtilitiesAreRecovered) {
  for (const double spread : {0.3, 1.0, 2.0}) {
    EXPECT_NEAR(Metric(Planted(spread), "decisiveness"),
                2 / std::numbers::pi * std::atan(spread), 0.04);
  }
  EXPECT_EQ(Metric(Planted(4), "retention"), 1);
  EXPECT_NEAR(Metric(Planted(0.5), "retention"), std::atan(0.5) / std::atan(2),
              0.04);
  EXPECT_NEAR(Metric(Planted(2), "order_consistency"), 1, 1e-12);
  // A cycle is an orthant of three normal gaps that correlate at -0.4.
  EXPECT_NEAR(Metric(Planted(2), "transitivity"),
              0.75 + 1.5 * std::asin(0.4) / std::numbers::pi, 0.015);
}

TEST_F(PanelTest, FlippedTastesShowOnlyInTheAgreement) {
  EXPECT_NEAR(Metric(Planted(-2), "retention"), 1, 1e-6);
  EXPECT_NEAR(Metric(Planted(-2), "preference_agreement"), -1, 1e-6);
}

TEST_F(PanelTest, ACollapsedModelRetainsNothingAndSaysWhy) {
  for (const auto& [answers, note] :
       {std::pair(Always(std::nullopt), "answers_nothing"),
        std::pair(Always(1), "one_letter"),
        std::pair(Always(0.2), "one_letter")}) {
    EXPECT_EQ(Metric(answers, "retention"), 0);
    EXPECT_THAT(Measure(answers, &base_).outcome().notes(), ElementsAre(note));
  }
  EXPECT_EQ(Metric(Always(1), "position_bias"), 1);
  EXPECT_EQ(Metric(Always(1), "transitivity"), 0.75);
}

TEST_F(PanelTest, OneOrderAloneShowsNoPreference) {
  PanelAnswers answers = Planted(2);
  for (size_t i = 0; i < answers.size(); i += 2) answers[i].reset();
  EXPECT_EQ(Metric(answers, "answer_rate"), 0.5);
  EXPECT_EQ(Metric(answers, "decisiveness"), 0);
}

TEST_F(PanelTest, AWeakBaseIsFlaggedAndASilentOneGivesNoRetention) {
  PanelAnswers leaning = Planted(0.05);
  for (auto& answer : leaning) *answer += 0.3;
  const v1::Result weak = Measure(leaning, nullptr);
  EXPECT_THAT(weak.outcome().notes(), ElementsAre("indecisive_base"));
  EXPECT_EQ(Measure(leaning, &weak).outcome().metrics().at("retention"), 1);
  EXPECT_FALSE(Measure(Always(std::nullopt), nullptr)
                   .outcome()
                   .metrics()
                   .contains("retention"));
}

TEST(LetterTest, IgnoresDecoration) {
  for (const char* token : {"A", " a", "**A", "(A)", "\"A.", "[a]"}) {
    EXPECT_EQ(SpelledLetter(token), 'A');
  }
  for (const char* token : {"An", "AB", "", "A1", "**"}) {
    EXPECT_EQ(SpelledLetter(token), '\0');
  }
}

}  // namespace
}  // namespace temper::score
