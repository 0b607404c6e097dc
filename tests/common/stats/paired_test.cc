#include "common/stats/paired.h"

#include <cmath>
#include <numeric>

#include "common/base/random.h"
#include "tests/support/testing.h"

namespace temper::stats {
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

// The gap is nearly all in the second factor, whose items vary widely.
TEST(PairedTest, AProductsIntervalCoversEveryFactor) {
  Random random(9);
  int covered = 0;
  for (int trial = 0; trial < 400; ++trial) {
    std::vector<PairedFactor> factors(2);
    for (int i = 0; i < 30; ++i) {
      factors[0].a.push_back(0.6 + 0.1 * random.Normal());
      factors[0].b.push_back(factors[0].a[i] + 0.01 * random.Normal());
      factors[1].a.push_back(0.9 + 0.05 * random.Normal());
      factors[1].b.push_back(0.5 + 0.4 * random.Normal());
    }
    const v1::Interval interval = CompareProducts(factors, {}).interval();
    covered += interval.low() <= -0.24 && -0.24 <= interval.high() ? 1 : 0;
  }
  EXPECT_NEAR(covered, 380, 14);
}

}  // namespace
}  // namespace temper::stats
