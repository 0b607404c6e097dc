#include "worker/runner/data/set_aside.h"

#include <map>

#include "absl/strings/ascii.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "tests/support/testing.h"
#include "worker/runner/tasks/shared/row_divider.h"

namespace temper::data {
namespace {

std::string Sentence(Random& random, int words) {
  std::string text;
  for (int i = 0; i < 6 * words; ++i) {
    text += i % 6 == 5 ? ' ' : static_cast<char>('a' + random.Below(26));
  }
  return text;
}

// Where each row went, by its first reply: "train", or a split's option.
absl::StatusOr<std::map<std::string, std::string>> Sides(
    const std::vector<text::Row>& rows, tasks::Quizzes* chosen = nullptr) {
  const TempFolder folder;
  tasks::RowDivider divider(folder.path());
  for (const text::Row& row : rows) {
    RETURN_IF_ERROR(divider.Add(row, text::WriteRow(row)));
  }
  std::map<std::string, std::string> sides;
  tasks::Quizzes quizzes;
  RETURN_IF_ERROR(divider.Divide(0.3, quizzes, [&](std::string_view line) {
    sides[text::ParseRow(line)->Turns().at(1).content] = "train";
    return absl::OkStatus();
  }));
  for (const auto& [option, quiz] : quizzes) {
    for (const score::QuizItem& item : quiz) {
      sides[item.Chat().Turns()[1].content] = option;
    }
  }
  if (chosen != nullptr) *chosen = quizzes;
  return sides;
}

int CountSide(const std::map<std::string, std::string>& sides,
              const std::string& side) {
  return std::ranges::count(sides, side,
                            [](const auto& entry) { return entry.second; });
}

TEST(SetAsideTest, NearRepeatsStayOnOneSideWhateverTheOrder) {
  // The larger file has more prompts than are held in memory.
  for (const int prompts : {60, 4000}) {
    Random random(prompts);
    std::vector<text::Row> rows;
    for (int i = 0; i < prompts; ++i) {
      const std::string asked = Sentence(random, 10);
      std::string typo = asked;
      typo[20] = '0';
      const std::vector<std::string> forms = {
          asked, absl::AsciiStrToUpper(asked) + "?!", "Hi, " + asked + "please",
          typo};
      for (int j = 0; j <= i % 4; ++j) {
        rows.push_back({"", forms[j], absl::StrCat(i, ".", j)});
      }
    }
    const auto sides = Sides(rows).value();
    ASSERT_EQ(sides.size(), rows.size());
    for (const auto& [reply, side] : sides) {
      EXPECT_EQ(side, sides.at(reply.substr(0, reply.find('.')) + ".0"))
          << reply;
    }
    for (const char* option : tasks::kSplitOptions) {
      EXPECT_NEAR(CountSide(sides, option),
                  std::min<int>(rows.size() / 10, 500), 3);
    }
    random.Shuffle(rows);
    EXPECT_TRUE(Sides(rows).value() == sides);
  }
}

TEST(SetAsideTest, PromptsFromOneFormCanStillBeDivided) {
  Random random(1);
  const std::string form = Sentence(random, 60);
  std::vector<text::Row> rows(100);
  for (int i = 0; i < 100; ++i) {
    rows[i] = {"", form + Sentence(random, 3), absl::StrCat(i)};
  }
  EXPECT_EQ(CountSide(Sides(rows).value(), "heldout"), 10);
  for (text::Row& row : rows) row.prompt = form;
  EXPECT_THAT(Sides(rows), IsRefused("too few or too alike"));
}

TEST(SetAsideTest, NoQuestionIsTrainedAsALaterTurn) {
  Random random(2);
  std::vector<std::string> asked(300);
  for (std::string& text : asked) text = Sentence(random, 8);
  std::vector<text::Row> rows(200);
  for (int i = 0; i < 200; ++i) {
    rows[i].messages = {{"user", asked[i]},
                        {"assistant", absl::StrCat(i)},
                        {"user", asked[random.Below(300)]},
                        {"assistant", "So."}};
  }
  tasks::Quizzes quizzes;
  const auto sides = Sides(rows, &quizzes).value();
  int whole = 0;
  for (const score::QuizItem& item : quizzes.at("heldout")) {
    whole += int{item.Chat().Turns().size() == 4};
    for (const text::Row& row : rows) {
      if (sides.at(row.messages[1].content) != "train") continue;
      for (const text::Message& turn : item.Chat().Turns()) {
        if (turn.role != "user") continue;
        EXPECT_EQ(std::ranges::count(row.messages, turn), 0);
      }
    }
  }
  EXPECT_GT(whole, 0);
  EXPECT_LT(whole, std::ssize(quizzes.at("heldout")));
}

}  // namespace
}  // namespace temper::data
