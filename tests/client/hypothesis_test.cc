#include "absl/strings/str_replace.h"
#include "client/study/hypothesis_file.h"
#include "common/api/rule.h"
#include "common/run/runner_process.h"
#include "tests/support/testing.h"

namespace temper::client {
namespace {

v1::TaskSpec Depths() {
  v1::TaskSpec task;
  task.add_metrics()->set_name("d8");
  task.add_metrics()->set_name("d64");
  task.add_metrics()->set_name("drift");
  task.set_plot_x("d8");
  task.set_plot_y("d64");
  task.set_failure_score(0);
  return task;
}

std::vector<v1::Outcome> Seeds(double d8, std::vector<double> d64) {
  d64.resize(5, d64[0]);
  std::vector<v1::Outcome> seeds(5);
  for (int i = 0; i < 5; ++i) {
    seeds[i].set_score(d64[i]);

    (*seeds[i].mutable_metrics())["d8"] = d8;
    (*seeds[i].mutable_metrics())["d64"] = d64[i];
  }
  return seeds;
}

// The rule and the means of Sam Larson's matrix-states study.
class PublishedRule : public testing::Test {
 protected:
  api::RuleResult Read(const std::string& floor = "") const {
    std::string arms;
    std::string tests;
    int number = 0;
    for (const char* group : {"S3", "S4", "A5", "S5", "A6"}) {
      absl::StrAppend(&arms, "  ", group, ": ", number + 1, "\n  base_", group,
                      ": ", number + 2, "\n");
      number += 2;
      tests += absl::StrReplaceAll(
          absl::StrCat(
              "  %_clears: %.d64 >= 0.9 * %.d8", floor,
              "\n  %_separates: %_clears and base_%.d64 < 0.5 * base_%.d8\n"),
          {{"%", group}});
    }
    const std::string file = absl::StrCat(
        "seeds: 5\nconverged: d64 >= 0.9\narms:\n", arms, "tests:\n", tests,
        "confirm: S3_clears and S4_clears and A5_clears and S5_separates and "
        "A6_separates\n"
        "falsify: not (S5_separates or A6_separates)\n");
    return api::EvaluateRule(
        ParseHypothesis(FileOf(file), Depths()).value().hypothesis, Depths(),
        evidence_);
  }

  api::Evidence evidence_ = {{"S3", Seeds(0.92, {0.90})},
                             {"base_S3", Seeds(0.25, {0.15})},
                             {"S4", Seeds(1, {1})},
                             {"base_S4", Seeds(0.04, {0})},
                             {"A5", Seeds(0.49, {0.39})},
                             {"base_A5", Seeds(0, {0})},
                             {"S5", Seeds(0.89, {0.8, 0, 0.65, 1, 1})},
                             {"base_S5", Seeds(0.09, {0})},
                             {"A6", Seeds(1, {1})},
                             {"base_A6", Seeds(0.03, {0})}};
};

TEST_F(PublishedRule, ThePublishedMeansAreInconclusive) {
  const api::RuleResult reading = Read();
  EXPECT_EQ(reading.verdict, "INCONCLUSIVE");
  for (const auto& [test, holds] :
       std::map<std::string, bool>{{"S3_clears", true},
                                   {"S3_separates", false},
                                   {"S4_separates", true},
                                   {"A5_clears", false},
                                   {"S5_clears", false},
                                   {"A6_separates", true}}) {
    EXPECT_EQ(reading.tests.at(test), holds) << test;
  }
  EXPECT_EQ(reading.arms.at("S5").converged, 2);
  EXPECT_FALSE(reading.trainability_limited);  // No seed of A5 clears.
  evidence_["A5"] = Seeds(0.49, {0, 0.48, 0.49, 0.49, 0.49});
  EXPECT_TRUE(Read().trainability_limited);
}

TEST_F(PublishedRule, OtherEvidenceGivesTheOtherVerdicts) {
  evidence_["S5"] = Seeds(1, {0.9});
  evidence_["A5"] = Seeds(0.017, {0.017});
  EXPECT_EQ(Read().verdict, "CONFIRM");
  EXPECT_EQ(Read(" and %.d64 > 0.5").verdict, "INCONCLUSIVE");
  // A seed that diverged is not left out.
  for (const char* arm : {"S5", "A6"}) {
    evidence_[arm] = Seeds(1, {0.5});
    evidence_[arm][0] = run::FailedResult(v1::FAILURE_DIVERGED, "").outcome();
  }
  EXPECT_EQ(Read().verdict, "FALSIFY");
  const api::RuleResult reading = Read();
  EXPECT_DOUBLE_EQ(
      std::ranges::find(reading.bars, "S5_clears", &api::RuleResult::Bar::test)
          ->left,
      0.4);
  evidence_["S3"][4] =
      run::FailedResult(v1::FAILURE_INFRASTRUCTURE, "").outcome();
  EXPECT_EQ(Read().verdict, "INCOMPLETE");
}

TEST(HypothesisFileTest, ConditionsReadAsArithmeticDoes) {
  const api::Evidence evidence = {{"a", Seeds(0.3, {0.27})}};
  for (const auto& [condition, holds] :
       std::map<std::string, bool>{{"a.d64 ≥ 0.9 × a.d8", true},
                                   {"a.d64 > a.d8 * 0.9", false},
                                   {"a.d8 - a.d64 - 0.01 + 1e-2 <= 0.03", true},
                                   {"-a.d8 < -0.29", true},
                                   {"1 > 0 or 1 > 0 and 0 > 1", true},
                                   {"NOT 1 > 0 OR 0 > 1", false}}) {
    const auto read = ParseHypothesis(
        FileOf("seeds: 5\narms: {a: PR 1}\nconfirm: " + condition), Depths());
    ASSERT_OK(read);
    EXPECT_EQ(api::EvaluateRule(read->hypothesis, Depths(), evidence)
                  .tests.at("confirm"),
              holds)
        << condition;
  }
}

TEST(HypothesisFileTest, DivergingDoesNotConfirmThatARecipeDriftsLittle) {
  const api::Evidence evidence = {
      {"a", {run::FailedResult(v1::FAILURE_DIVERGED, "").outcome()}}};
  for (const char* condition : {"a.drift < 0.1", "not a.drift > 0.1"}) {
    const auto read = ParseHypothesis(
        FileOf(absl::StrCat("seeds: 1\narms: {a: 1}\nconfirm: ", condition)),
        Depths());
    EXPECT_EQ(api::EvaluateRule(read->hypothesis, Depths(), evidence).verdict,
              "INCONCLUSIVE");
  }
}

TEST(HypothesisFileTest, ABadRuleIsRefusedWithItsCause) {
  for (const auto& [condition, message] : std::map<std::string, std::string>{
           {"a.d65 > 0", "did you mean 'd64'"},
           {"b.d8 > 0", "no arm 'b'"},
           {"d8 > 0", "as in a.d8"},
           {"a.d8 = 1", "recipe.yaml:3: confirm: expected <"},
           {"later", "no earlier test"},
           {"a.d8 * a.d64 > 0", "cannot be multiplied"},
           {"(a.d8 > 0", "expected ')'"},
           {std::string(100, '(') + "a.d8 > 0", "nested deeper"}}) {
    EXPECT_THAT(
        ParseHypothesis(FileOf("seeds: 5\narms: {a: 1}\nconfirm: " + condition),
                        Depths()),
        IsRefused(message));
  }
}

}  // namespace
}  // namespace temper::client
