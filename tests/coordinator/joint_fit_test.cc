#include "coordinator/ranking/joint_fit.h"

#include <cmath>
#include <numeric>

#include "common/base/random.h"
#include "tests/support/testing.h"

namespace temper::coordinator {
namespace {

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
}  // namespace temper::coordinator
