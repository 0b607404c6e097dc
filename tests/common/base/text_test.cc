#include "common/base/text.h"

#include "common/formats/text_reader.h"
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

TEST(TextTest, EachLineOfASmallFileIsDecodedOnItsOwn) {
  EXPECT_EQ(formats::DecodeText("é\ncaf\xE9\n").value(), "é\ncafé\n");
  EXPECT_EQ(formats::DecodeText(std::string("a\0\r\0\n\0\xE9\0", 8)).value(),
            "a\né");
}

TEST(TextTest, WindowsEncodingsAreRead) {
  EXPECT_EQ(formats::DecodeText("caf\xE9 \x93x\x94\r\n").value(), "café “x”\n");
  EXPECT_THAT(formats::DecodeText(std::string("PK\3\4\0\0", 6)),
              IsRefused("not a text file"));
}

}  // namespace
}  // namespace temper
