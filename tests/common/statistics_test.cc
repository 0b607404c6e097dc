#include <cmath>
#include <numeric>

#include "common/random.h"
#include "common/statistics/effects.h"
#include "common/statistics/joint_fit.h"
#include "common/statistics/paired.h"
#include "tests/support/testing.h"

namespace temper {
namespace {

TEST(PairedTest, ReproducesTheExactTable) {
  const struct {
    int n, only_a, only_b;
    double difference, low, high, p;
    const char* verdict;
  } kCases[] = {{750, 41, 36, -0.67, -2.93, 1.60, 0.649, "cannot tell"},
                {900, 71, 55, -1.78, -4.22, 0.67, 0.181, "cannot tell"},
                {900, 80, 44, -4.00, -6.44, -1.56, 0.0016, "worse"}};
  for (const auto& c : kCases) {
    std::vector<double> a(c.n);
    std::vector<double> b(c.n);
    std::fill_n(a.begin(), c.only_a, 1);
    std::fill_n(b.rbegin(), c.only_b, 1);
    const v1::Comparison exact = CompareItems(a, b, {.margin = 0.01});
    EXPECT_NEAR(100 * exact.difference(), c.difference, 0.005);
    EXPECT_NEAR(100 * exact.interval().low(), c.low, 0.005);
    EXPECT_NEAR(100 * exact.interval().high(), c.high, 0.005);
    EXPECT_NEAR(exact.mcnemar_p(), c.p, c.p > 0.01 ? 0.0005 : 0.00005);
    EXPECT_EQ(exact.verdict(), c.verdict);
    // In points they are no longer bits, so they are really resampled.
    for (double& x : a) x *= 100;
    for (double& x : b) x *= 100;
    const v1::Comparison drawn = CompareItems(a, b, {});
    EXPECT_NEAR(drawn.interval().low(), c.low, 0.15);
    EXPECT_NEAR(drawn.interval().high(), c.high, 0.15);
  }
}

TEST(PairedTest, VerdictsFollowTheMarginAndTheDirection) {
  const std::vector<double> gain = {0.11, 0.09, 0.10};
  const std::vector<double> nothing = {0.001, -0.001, 0};
  EXPECT_EQ(CompareReplicates(gain, {}).verdict(), "better");
  EXPECT_EQ(CompareReplicates(gain, {.lower_is_better = true}).verdict(),
            "worse");
  EXPECT_NEAR(CompareReplicates(gain, {}).interval().low(),
              0.1 - 4.3027 * 0.01 / std::sqrt(3), 1e-5);
  EXPECT_EQ(CompareReplicates(nothing, {.margin = 0.01}).verdict(),
            "equivalent");
  EXPECT_EQ(CompareReplicates(nothing, {.margin = 0.001}).verdict(),
            "cannot tell");
}

TEST(PairedTest, AHandfulOfItemsProvesNothing) {
  const std::vector<double> wrong(3, 0);
  const std::vector<double> right(3, 1);
  EXPECT_EQ(CompareItems(wrong, right, {.margin = 0.01}).verdict(),
            "cannot tell");
  EXPECT_EQ(CompareItems(right, right, {.margin = 0.01}).verdict(),
            "cannot tell");
  const std::vector<double> many(1000, 1);
  EXPECT_EQ(CompareItems(many, many, {.margin = 0.01}).verdict(), "equivalent");
}

// Of a 2 x 2 x 2 design with effects of A, and of B with C.
std::vector<std::vector<double>> Factorial(double of_a, double of_bc,
                                           Random& random) {
  std::vector<std::vector<double>> seeds(5);
  for (std::vector<double>& results : seeds) {
    const double ease = random.Normal();
    for (int c = 0; c < 8; ++c) {
      const auto sign = [&](int bit) { return (c & bit) != 0 ? 1 : -1; };
      results.push_back(ease + of_a / 2 * sign(4) +
                        of_bc / 2 * sign(2) * sign(1) + 0.02 * random.Normal());
    }
  }
  return seeds;
}

TEST(EffectsTest, PlantedEffectsAreRecovered) {
  Random random(1);
  const std::vector<Effect> effects =
      GridEffects({2, 2, 2}, Factorial(0.2, -0.1, random));
  ASSERT_EQ(effects.size(), 7U);
  EXPECT_THAT(effects[0].levels, testing::ElementsAre(1, 0, 0));
  for (const Effect& effect : effects) {
    const double planted = effect.levels == std::vector{1, 0, 0}   ? 0.2
                           : effect.levels == std::vector{0, 1, 1} ? -0.1
                                                                   : 0;
    EXPECT_NEAR(effect.figure.value, planted, 0.02);
    EXPECT_EQ(*effect.p < 0.05, planted != 0);
  }
}

TEST(EffectsTest, WithNoneFalseAlarmsStayAtOneStudyInTwenty) {
  Random random(2);
  int alarms = 0;
  for (int study = 0; study < 2000; ++study) {
    bool any = false;
    for (const Effect& effect :
         GridEffects({2, 2, 2}, Factorial(0, 0, random))) {
      ASSERT_EQ(*effect.p<0.05, std::abs(effect.figure.value)> * effect.reach);
      any = any || *effect.p < 0.05;
    }
    alarms += any ? 1 : 0;
  }
  EXPECT_NEAR(alarms, 100, 30);
}

TEST(EffectsTest, ARandomSampleGivesItsSlopes) {
  Random random(3);
  std::vector<std::vector<double>> settings;
  std::vector<double> results;
  for (int c = 0; c < 40; ++c) {
    const auto& at = settings.emplace_back(
        std::vector<double>{random.Uniform(), 1.0 * random.Below(3)});
    results.push_back(0.3 * at[0] + (at[1] == 2 ? -0.2 : 0) +
                      0.01 * random.Normal());
  }
  const std::vector<Effect> effects =
      SampleEffects({0, 3}, settings, results).value();
  const double planted[] = {0.3, 0, -0.2};
  for (int i = 0; i < 3; ++i) {
    EXPECT_NEAR(effects[i].figure.value, planted[i], 0.02);
  }
  EXPECT_FALSE(SampleEffects({0, 3}, {settings[0], settings[1]}, {0, 1}).ok());
}

struct Field {
  void Add(int recipe, int topology, double score) {
    recipes.resize(std::max<size_t>(recipes.size(), recipe + 1));
    recipes[recipe].Add(topology, score);
    sums[topology] += score;
  }
  std::optional<JointFit> Fit() const { return JointFit::Of(recipes, sums); }

  std::vector<Scores> recipes;
  TopologySums sums{};
};

// The figures are from generalised least squares on the runs' whole covariance
// matrix, which shares no algebra with the fit.
TEST(JointFitTest, AgreesWithTheDenseModel) {
  const std::vector<std::vector<double>> scores = {
      {0.62, 0.71, 0.55}, {0.58, 0.60, 0.49}, {0.51, 0.64}, {0.40}, {0.22}};
  Field field;
  for (int i = 0; i < 5; ++i) {
    for (size_t k = 0; k < scores[i].size(); ++k) field.Add(i, k, scores[i][k]);
  }
  const JointFit fit = field.Fit().value();
  const double estimates[] = {0.6079542, 0.5498090, 0.5374714, 0.4456890,
                              0.3192769};
  const double variances[] = {0.00400065, 0.00365352, 0.00457648, 0.00781956,
                              0.01374092};
  for (int i = 0; i < 5; ++i) {
    EXPECT_NEAR(fit.Estimate(field.recipes[i]), estimates[i], 1e-6);
    EXPECT_NEAR(fit.Variance(field.recipes[i]), variances[i], 1e-7);
  }
}

TEST(JointFitTest, TheNoiseIsUnknownUntilRunsRepeat) {
  Field field;
  for (int i = 0; i < 50; ++i) field.Add(i, 0, i / 100.0);
  for (int k = 1; k < 9; ++k) field.Add(0, k, k / 100.0);
  EXPECT_FALSE(
      field.Fit());  // Alone on its topologies, it says nothing of noise.
  for (int i = 1; i < 3; ++i) field.Add(i, 1, 0.1);
  EXPECT_TRUE(field.Fit());
}

// Of all the leaders given a chance p, a share p should be the best. A field of
// over 1,000 is drawn in another way.
TEST(JointFitTest, ChancesOfBeingBestAreCalibrated) {
  for (const auto& [recipes, fields] :
       {std::pair(12, 400), std::pair(1200, 150)}) {
    Random random(recipes);
    double promised = 0;
    double kept = 0;
    for (int trial = 0; trial < fields; ++trial) {
      Field field;
      std::vector<double> truths;
      for (int i = 0; i < recipes; ++i) {
        truths.push_back(0.1 * random.Normal());
        for (int k = 0; k < 2; ++k) {
          field.Add(i, k, truths[i] + 0.2 * k + 0.1 * random.Normal());
        }
      }
      const std::vector<double> chances =
          field.Fit()->ChancesOfBest(field.recipes);
      ASSERT_NEAR(std::accumulate(chances.begin(), chances.end(), 0.0), 1,
                  1e-6);
      const int leader = std::ranges::max_element(chances) - chances.begin();
      promised += chances[leader] / fields;
      kept += truths[leader] == std::ranges::max(truths) ? 1.0 / fields : 0;
    }
    EXPECT_NEAR(promised, kept, 1.5 / std::sqrt(fields));
  }
}

}  // namespace
}  // namespace temper
