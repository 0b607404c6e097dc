#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/json_file.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "common/formats/chat_row.h"
#include "gmock/gmock.h"
#include "tests/support/testing.h"

namespace temper::formats {
namespace {

using testing::ElementsAre;

absl::StatusOr<std::vector<Json>> Read(std::string_view content) {
  const TempFolder folder;
  std::vector<Json> rows;
  RETURN_IF_ERROR(ReadRecords(folder.Write("rows", content), ChatColumns(),
                              [&](const Json& fields, int64_t) {
                                Record record(fields);
                                ASSIGN_OR_RETURN(rows.emplace_back(),
                                                 ReadTrainingRow(record));
                                return absl::OkStatus();
                              }));
  return rows;
}

Json Chat(const std::string& prompt, const std::string& reply) {
  return {{"messages",
           {{{"role", "user"}, {"content", prompt}},
            {{"role", "assistant"}, {"content", reply}}}}};
}

std::string AwkwardText(Random& random) {
  const std::vector<std::string> pieces = {"a",  "é",    ",", ";", "\"",
                                           "\n", "\n\n", " ", "{", "]",
                                           "\\", "\t",   "|", "'"};
  std::string text = "x";
  for (int i = random.Below(8); i > 0; --i) text += random.Choice(pieces);
  return text + "z";
}

// `text`, whose only letter beyond ASCII is é, as some editor would save it.
std::string Saved(std::string text, Random& random) {
  text = absl::StrReplaceAll(
      text, {{"\n", random.Choice<std::string>({"\n", "\r\n", "\r"})}});
  const int encoding = random.Below(5);
  if (encoding < 2) return encoding == 0 ? text : "\uFEFF" + text;
  text = absl::StrReplaceAll(text, {{"é", "\xE9"}});
  if (encoding == 2) return text;
  std::string wide = encoding == 3 ? "\xFF\xFE" : "\xFE\xFF";
  for (const char c : text) {
    wide += encoding == 3 ? std::string{c, '\0'} : std::string{'\0', c};
  }
  return wide;
}

TEST(RecordsTest, AnyCsvReadsBackAsItsRows) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const auto comma = random.Choice<std::string>({",", ";", "\t"});
    const auto cell = [&](const std::string& text) {
      const bool plain =
          text.find_first_of(comma + "\"\n") == std::string::npos &&
          random.Below(2) == 0;
      return plain
                 ? text
                 : absl::StrCat(
                       "\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
    };
    std::string text = absl::StrCat(
        random.Choice<std::string>({"", "My rows\n\n", "sep=" + comma + "\n"}),
        "id", comma,
        cell(random.Choice<std::string>(
            {"prompt", "Instruction", " QUESTION "})),
        comma, cell(random.Choice<std::string>({"completion", "Output"})));
    std::vector<Json> expected;
    for (int rows = 1 + random.Below(5); rows > 0; --rows) {
      const std::string prompt = AwkwardText(random);
      const std::string reply = AwkwardText(random);
      expected.push_back(Chat(prompt, reply));
      absl::StrAppend(
          &text,
          random.Choice<std::string>(
              {"\n", "\n\n", absl::StrCat("\n", comma, comma, "\n")}),
          rows, comma, cell(prompt), comma, cell(reply));
    }
    const auto found =
        Read(Saved(text + random.Choice<std::string>({"", "\n"}), random));
    ASSERT_OK(found) << text;
    ASSERT_EQ(*found, expected) << text;
  }
}

TEST(RecordsTest, AnyJsonReadsBackAsItsRows) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    std::vector<Json> expected;
    std::vector<std::string> written;
    for (int rows = 1 + random.Below(5); rows > 0; --rows) {
      const std::string prompt = AwkwardText(random);
      const std::string reply = AwkwardText(random);
      const std::vector<Json> forms = {
          expected.emplace_back(Chat(prompt, reply)),
          {{"Prompt", prompt}, {"completion", reply}, {"system", nullptr}},
          {{"instruction", prompt}, {"input", ""}, {"output", reply}},
          {{"conversations",
            {{{"from", "human"}, {"value", prompt}},
             {{"from", "gpt"}, {"value", reply}}}}}};
      written.push_back(
          DumpJson(random.Choice(forms), random.Below(2) == 0 ? -1 : 2));
    }
    const std::string text =
        random.Below(2) == 0
            ? absl::StrJoin(written, random.Choice<std::string>({"\n", "\n\n"}))
            : absl::StrCat("[", absl::StrJoin(written, ",\n"), "]\n");
    const auto found = Read(Saved(text, random));
    ASSERT_OK(found) << text;
    ASSERT_EQ(*found, expected) << text;
  }
}

TEST(RecordsTest, ALineOfMegabytesIsReadWhole) {
  std::string reply;
  while (reply.size() < 3 << 20) reply += "日本語x";
  const Json row = Chat("q", reply);
  EXPECT_TRUE(
      Read(absl::StrCat("[", DumpJson(row), ",", DumpJson(row), "]")).value() ==
      std::vector(2, row));
  EXPECT_THAT(Read(DumpJson(Chat(reply, reply))),
              IsRefused("rows:1: the row that starts here is over the limit"));
}

TEST(RecordsTest, QuotesWithinACellStay) {
  EXPECT_THAT(Read("prompt,completion\n\"Dune\" is what?,a 6\" book\n").value(),
              ElementsAre(Chat("\"Dune\" is what?", "a 6\" book")));
}

TEST(RecordsTest, AQuestionFollowsItsInstruction) {
  EXPECT_THAT(Read("instruction,question,answer\nBe brief.,Why?,So.").value(),
              ElementsAre(Chat("Be brief.\n\nWhy?", "So.")));
}

TEST(RecordsTest, NoRowIsDroppedInSilence) {
  for (
      const auto& [content, message] :
      std::vector<std::pair<std::string, std::string>>{
          {"", "rows:1: the file has no rows"},
          {"a,b\n1,2\n", "rows:1: expected JSON Lines, or CSV with a heading"},
          {"prompt,completion\na,b\nc,\n",
           "rows:3: has no text for its completion"},
          {"prompt,completion\na,b,c\n", "rows:2: has 3 cells"},
          {"prompt,completion,source\na,b,\nFlag?,Red, white,\n",
           "rows:3: has 4 cells"},
          {R"({"text": "Zed sells tin.", "question": "What?", "answer": "tin"})",
           "rows:1: has more than one of"},
          {"prompt,completion\n\"a,b\nc,d\n", "rows:2: a quote opens here"},
          {"prompt,completion\n\"a,b\n\"c\",d\n", "rows:2: a quote opens here"},
          {std::string("prompt,completion\né,b\nc\0,d\n", 28),
           "rows:3: not a text file"},
          {"prompt,completion\né,b\n\xE9,d\n", "rows:2: line 2 is in UTF-8"},
          {"{\"text\": \"a\"}\n{\"text\": \"b", "rows:2: this never closes"},
          {"{\"text\": \"a\"}\nnotes\n", "rows:2: expected a JSON object"},
          {R"({"messages": [{"role": "user", "content": "a"}]})",
           "rows:1: has no turn of the assistant's"},
          {R"({"messages": [{"role": "narrator", "content": "a"}]})",
           "rows:1: a turn's role is 'narrator'"}}) {
    EXPECT_THAT(Read(content), IsRefused(message)) << content;
  }
}

}  // namespace
}  // namespace temper::formats
