#include "common/text.h"

#include "tests/support/testing.h"

namespace temper {
namespace {

TEST(TextTest, NothingPrintableSteersATerminal) {
  EXPECT_EQ(Printable("a\x1b[2J\nb\xFF\u009B"), "a�[2J b��");
  EXPECT_EQ(PrintableLines("é\n日本"), "é\n日本");
}

TEST(TextTest, WidthsAreInColumns) {
  EXPECT_EQ(DisplayWidth("e\u0301日本"), 5);
  EXPECT_EQ(Shorten("日本語です", 6), "日本…");
  EXPECT_EQ(Shorten("short", 5), "short");
}

TEST(TextTest, WindowsEncodingsAreRead) {
  EXPECT_EQ(DecodeText("caf\xE9 \x93x\x94\r\n").value(), "café “x”\n");
  EXPECT_THAT(DecodeText(std::string("PK\3\4\0\0", 6)),
              IsRefused("not a text file"));
}

}  // namespace
}  // namespace temper
