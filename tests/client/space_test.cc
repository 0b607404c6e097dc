#include "client/plan/space.h"

#include "client/plan/planner.h"
#include "common/spec/campaign_file.h"
#include "tests/support/testing.h"

namespace temper::client {
namespace {

Space SpaceOf(std::string_view yaml) {
  return Space::Read(formats::ParseDocument("space.yaml", yaml).value(),
                     spec::DefaultCampaign().task())
      .value();
}

TEST(SpaceTest, ADrawnPointIsInRangeAndReadsBackFromItsValues) {
  const Space space = SpaceOf(R"(
lr: {log: [1e-4, 1e-2]}
method: {variants: {whole: {}, lora: {lora: {rank: 8}}}}
lora.rank: {choices: [4, 16], when: {method: lora}})");
  std::set<std::string> methods;
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const Values values = space.ValuesOf(space.Draw(random));
    EXPECT_THAT(std::stod(values.at("lr")),
                testing::AllOf(testing::Ge(1e-4), testing::Le(1e-2)));
    EXPECT_EQ(values.contains("lora.rank"), values.at("method") == "lora");
    EXPECT_EQ(space.ValuesOf(space.PointOf(values).value()), values);
    methods.insert(values.at("method"));
  }
  EXPECT_EQ(methods.size(), 2U);
}

TEST(PlannerTest, ItProposesOnlyWhatIsAllowed) {
  const Space space = SpaceOf("optimizer: {choices: [adamw, muon]}");
  Random random(1);
  const auto is_muon = [&](const Point& point) {
    return space.ValuesOf(point).at("optimizer") == "muon";
  };
  EXPECT_TRUE(
      is_muon(ChooseNext(space, {}, {}, random, is_muon).value().point));
  EXPECT_FALSE(
      ChooseNext(space, {}, {}, random, [](const Point&) { return false; }));
}

}  // namespace
}  // namespace temper::client
