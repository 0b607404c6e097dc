#include "common/stats/item_error.h"

#include "tests/support/testing.h"

namespace temper::stats {
namespace {

TEST(ItemErrorTest, RightAndWrongAnswersGetWilsonsInterval) {
  const Range range =
      RangeOfMean(std::vector<double>{1, 1, 1, 1, 1, 1, 1, 1, 0, 0});
  EXPECT_NEAR(range.low, 0.4902, 1e-4);
  EXPECT_NEAR(range.high, 0.9433, 1e-4);
}

TEST(ItemErrorTest, AlikeItemsStillLeaveWidthWithinTheRange) {
  for (const double value : {0.0, 0.3, 1.0}) {
    const std::vector<double> items(10, value);
    const ScoreFactor factor{value, RangeOfMean(items), items};
    for (const Range range : {factor.range, RangeOfProduct({factor, factor})}) {
      EXPECT_GT(range.high - range.low, 0.05);
      EXPECT_GE(range.low, 0);
      EXPECT_LE(range.high, 1);
    }
  }
}

TEST(ItemErrorTest, FoldsOfOneItemEachGiveTheMeansError) {
  const std::vector<double> items = {1, 0, 0.5, 1, 0.25, 0, 1};
  const Statistic mean = MeanOf(items);
  const Statistic halved =
      WithFolds({}, FoldsOfProduct({{mean.value, {}, items}, {0.5}}));
  EXPECT_NEAR(halved.error, mean.error / 2, 1e-12);
  EXPECT_EQ(halved.degrees, mean.degrees);
}

}  // namespace
}  // namespace temper::stats
