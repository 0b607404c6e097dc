#include "common/stats/settings_table.h"

#include "tests/support/testing.h"

namespace temper::stats {
namespace {

TEST(SettingsTableTest, EachColumnGetsTheAxisThatSuitsIt) {
  const std::vector<Settings> rows = {{{"lr", "0.0001"},
                                       {"name", "a"},
                                       {"opt", "x"},
                                       {"same", "1"},
                                       {"twin", "p"}},
                                      {{"lr", "0.001"},
                                       {"name", "b"},
                                       {"opt", "y"},
                                       {"same", "1"},
                                       {"twin", "q"},
                                       {"rank", "4"}},
                                      {{"lr", "0.01"},
                                       {"name", "c"},
                                       {"opt", "x"},
                                       {"same", "1"},
                                       {"twin", "p"},
                                       {"rank", "12"}},
                                      {{"lr", "0.01"},
                                       {"name", "d"},
                                       {"opt", "y"},
                                       {"same", "1"},
                                       {"twin", "q"},
                                       {"rank", "6"}}};
  SettingsTable table;
  for (size_t i = 0; i < rows.size(); ++i) table.Set(i, rows[i]);
  const Layout layout = table.Lay(rows.size());
  EXPECT_THAT(layout.keys, testing::ElementsAre("lr", "opt", "rank"));
  EXPECT_THAT(layout.axes,
              testing::ElementsAre(Axis::kRange, Axis::kChoice, Axis::kRange));
  EXPECT_EQ(layout.twins.at("twin"), "opt");
  EXPECT_NEAR(layout.points[1][0], 0.5, 1e-9);
  EXPECT_EQ(layout.points[0][2], kInactive);
  EXPECT_EQ(layout.points[3][2], 0.25);
}

}  // namespace
}  // namespace temper::stats
