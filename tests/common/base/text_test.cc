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

TEST(TextTest, OtherScriptsAreNotTakenForWestern) {
  EXPECT_EQ(formats::DecodeText("q,a\n\xC4\xE3\xBA\xC3\xC2\xF0,"
                                "\xCE\xD2\xBA\xDC\xBA\xC3\xD0\xBB\xD0\xBB\n")
                .value(),
            "q,a\n你好吗,我很好谢谢\n");
  EXPECT_EQ(formats::DecodeText(
                "\xCF\xF0\xE8\xE2\xE5\xF2, \xEA\xE0\xEA \xE4\xE5\xEB\xE0?")
                .value(),
            "Привет, как дела?");
  EXPECT_EQ(formats::DecodeText("Za\xBF\xF3\xB3\xE6 g\xEA\x9Cl\xB9 ja\x9F\xF1")
                .value(),
            "Zażółć gęślą jaźń");
  EXPECT_EQ(formats::DecodeText(std::string("\xFF\xFE"
                                            "a\0\r\0\n\0\xE9\0",
                                            10))
                .value(),
            "a\né");
}

TEST(TextTest, AFewWesternAccentsAreNotTakenForAnotherScript) {
  for (const auto& [bytes, text] : {std::pair("na\xEFve", "naïve"),
                                    {"\xA3"
                                     "5",
                                     "£5"},
                                    {"\xE0 la", "à la"},
                                    {"se\xF1or", "señor"},
                                    {"20\xB0"
                                     "C",
                                     "20°C"},
                                    {"it\x92s", "it’s"},
                                    {"\x80"
                                     "9",
                                     "€9"},
                                    {"Gr\xF6\xDF"
                                     "e",
                                     "Größe"},
                                    {"S\xF8ren \xC5s", "Søren Ås"},
                                    {"a\xE7\xE3o", "ação"}}) {
    EXPECT_EQ(formats::DecodeText(bytes).value_or(""), text);
  }
}

TEST(TextTest, AStrayByteNeverGarblesAFileOfUtf8) {
  for (const char* line : {"déjà vu, café\n", "Привет\n", "你好吗朋友们\n",
                           "こんにちは!\n", "Größe\n"}) {
    std::string text;
    for (int i = 0; i < 50; ++i) text += line;
    for (int stray = 0x80; stray <= 0xFF; ++stray) {
      EXPECT_THAT(formats::DecodeText(text + static_cast<char>(stray) + "x\n"),
                  IsRefused("save it all as UTF-8"))
          << line << stray;
    }
  }
}

TEST(TextTest, MixedEncodingsAreRefusedWhereverTheyMeet) {
  const std::string far(3 << 20, 'x');
  EXPECT_THAT(formats::DecodeText("é\ncaf\xE9\n"),
              IsRefused("save it all as UTF-8"));
  EXPECT_THAT(formats::DecodeText("é\n" + far + "\ncaf\xE9\n"),
              IsRefused("line 3 is not"));
  EXPECT_THAT(formats::DecodeText("caf\xE9\n" + far + "\né\n"),
              IsRefused("line 3 is in UTF-8"));
  EXPECT_EQ(
      formats::DecodeText(far + "caf\xE9").value_or("").substr(far.size()),
      "café");
}

TEST(TextTest, WindowsEncodingsAreRead) {
  EXPECT_EQ(formats::DecodeText("caf\xE9 \x93x\x94\r\n").value(), "café “x”\n");
  EXPECT_THAT(formats::DecodeText(std::string("PK\3\4\0\0", 6)),
              IsRefused("not a text file"));
}

}  // namespace
}  // namespace temper
