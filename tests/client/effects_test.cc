#include "client/study/effects.h"

#include <cmath>
#include <numeric>

#include "common/base/random.h"
#include "tests/support/testing.h"

namespace temper::client {
namespace {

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
    EXPECT_NEAR(effect.statistic.value, planted, 0.02);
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
      ASSERT_EQ(*effect.p<0.05, std::abs(effect.statistic.value)> *
                effect.half_width);
      any = any || *effect.p < 0.05;
    }
    alarms += any ? 1 : 0;
  }
  EXPECT_NEAR(alarms, 100, 30);
}

TEST(EffectsTest, DifferencesThatHappenToAgreeDoNotMakeAnEffectClear) {
  // The first factor's effect is 0.1 on both seeds.
  const Effect pooled =
      GridEffects({2, 2}, {{0.3, 0.5, 0.5, 0.5}, {0.4, 0.3, 0.3, 0.6}})[0];
  EXPECT_NEAR(pooled.statistic.value, 0.1, 1e-9);
  EXPECT_GT(*pooled.half_width, 0.1);
  EXPECT_GT(*GridEffects({2}, {{0.25, 0.5}, {0.5, 0.75}})[0].p, 0.05);
  EXPECT_GT(*GridEffects({2}, {{0.25, 0.5}, {0.25, 0.5}})[0].half_width, 0);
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
    EXPECT_NEAR(effects[i].statistic.value, planted[i], 0.02);
  }
  EXPECT_FALSE(SampleEffects({0, 3}, {settings[0], settings[1]}, {0, 1}).ok());
}

}  // namespace
}  // namespace temper::client
