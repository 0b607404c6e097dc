#include "client/render/table.h"

#include "tests/support/testing.h"

namespace temper::client {
namespace {

TEST(TableTest, ColumnsAlignByDisplayWidthAndCellsStayOnOneLine) {
  Table table({">PR", "title", "by"});
  table.Add({"7", "日本", "a"});
  table.Add({"120", "a\nb\x1b", "b"});
  EXPECT_EQ(table.Render(), " PR  title  by\n  7  日本   a\n120  a b�   b\n");
}

}  // namespace
}  // namespace temper::client
