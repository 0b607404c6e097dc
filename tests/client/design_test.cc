#include "client/study/design.h"

#include "absl/strings/str_join.h"
#include "tests/support/testing.h"

namespace temper::client {
namespace {

std::vector<std::string> ConditionsOf(const Design& design) {
  const v1::Study study = LayOut(design).value();
  std::vector<std::string> all;
  for (const auto& condition : study.conditions()) {
    all.push_back(absl::StrJoin(condition.values(), " "));
  }
  return all;
}

TEST(DesignTest, AGridChangesItsLastKeyFastestAndKeepsListsWhole) {
  EXPECT_THAT(
      ConditionsOf({.vary = {"lr=1,2", "modules=[mlp,norms], all"}}),
      testing::ElementsAre("1 [mlp,norms]", "1 all", "2 [mlp,norms]", "2 all"));
}

TEST(DesignTest, ARandomSampleFollowsItsSeedAndDrawsWholeRanks) {
  Design design{.vary = {"lora.rank=1..64"}, .random = 8, .seed = 1};
  const auto first = ConditionsOf(design);
  EXPECT_THAT(first, testing::AllOf(
                         testing::SizeIs(8),
                         testing::Each(testing::MatchesRegex("[1-9][0-9]?"))));
  EXPECT_EQ(ConditionsOf(design), first);
  design.seed = 2;
  EXPECT_NE(ConditionsOf(design), first);
}

TEST(DesignTest, ADesignThatMakesNoSenseIsRefused) {
  EXPECT_THAT(LayOut({.vary = {"lr=1..2"}}), IsRefused("needs --random"));
  EXPECT_THAT(LayOut({.vary = {"lr=1,1"}}), IsRefused("different values"));
  EXPECT_THAT(LayOut({.vary = {"lr=1,2", "lr=3,4"}}), IsRefused("lr twice"));
  EXPECT_THAT(LayOut({.vary = {"lr=1,2,3"}, .factorial = true}),
              IsRefused("two values of each key"));
}

}  // namespace
}  // namespace temper::client
