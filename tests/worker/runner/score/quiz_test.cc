#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/random.h"
#include "gmock/gmock.h"
#include "tests/support/testing.h"
#include "tests/worker/runner/tiny_model.h"
#include "worker/runner/model/prefix_tree.h"
#include "worker/runner/score/quiz/quiz_file.h"
#include "worker/runner/text/row.h"
#include "worker/runner/text/row_file.h"
#include "worker/runner/text/rows.h"
#include "worker/runner/text/words.h"
#include "worker/runner/train/language_objective.h"

namespace temper::score {
namespace {

using testing::ElementsAre;
using text::Says;

absl::StatusOr<Quiz> Read(std::string_view content) {
  const TempFolder folder;
  return ReadQuiz(folder.Write("quiz", content));
}

TEST(QuizTest, AnAnswerMayBeTextLetterOrIndex) {
  const Quiz expected = {{"", "One?", {"x", "y", "z"}, {"z"}},
                         {"", "Two?", {"x", "y", "z"}, {"x"}}};
  for (const char* content :
       {"question,choices,answer\nOne?,x|y|z,z\nTwo?,x|y|z,X",
        "Question;A;B;C;Correct answer\nOne?;x;y;z;C\nTwo?;x;y;z;(a)",
        "question,choices,answer\nOne?,x|y|z,2\nTwo?,x|y|z,0",
        "question,choices,answer\nOne?,x|y|z,3\nTwo?,x|y|z,1",
        R"([{"question": "One?", "choices": ["x", "y", "z"], "answer_index": 2},
                                  {"question": "Two?", "options": ["x", "y", "z"], "label": "A"}])"}) {
    const auto quiz = Read(content);
    ASSERT_OK(quiz) << content;
    EXPECT_TRUE(*quiz == expected) << content;
  }
}

TEST(QuizTest, AnOpenQuestionMayHaveSeveralAnswers) {
  for (
      const char* content :
      {"question,answers\nCity?,NYC|New York",
       R"({"question": "City?", "answer": "NYC", "answers": ["NYC", "New York"]})",
       R"({"prompt": "City?", "label": "geography", "completion": ["NYC", "New York"]})"}) {
    EXPECT_THAT(Read(content)->at(0).answers, ElementsAre("NYC", "New York"))
        << content;
  }
}

TEST(QuizTest, WhatCouldBeMisreadIsRefused) {
  EXPECT_THAT(Read("question,choices,answer\nOne?,x|y|z,1").status(),
              IsRefused("quiz:2: the answer 1 could mean 'x' or 'y'"));
  EXPECT_THAT(Read("question,choices,answer\nOne?,x|y,w").status(),
              IsRefused("quiz:2: the answer 'w' is not"));
  EXPECT_THAT(Read("question,answer\nOne?,x\none,y").status(),
              IsRefused("quiz:3: repeats line 2"));
}

TEST(QuizTest, AReplyCountsIfItHasTheAnswersWords) {
  EXPECT_FALSE(Says("card_arrival_late", "card_arrival", false));
  EXPECT_TRUE(Says("It is _card_arrival_.", "card_arrival", false));
  EXPECT_TRUE(Says("It is about card arrival.", "card_arrival", false));
  EXPECT_TRUE(Says("It is **São Paulo**.", "são paulo", false));
  EXPECT_TRUE(Says("About 1,200.", "1200", false));
  EXPECT_TRUE(Says("Paris.", "paris", true));
  EXPECT_FALSE(Says("It is Paris", "Paris", true));
  for (const auto& [reply, answer] : {std::pair("a bowl", "owl"),
                                      {"3.5", "5"},
                                      {"-4", "4"},
                                      {"C", "C++"},
                                      {"", "x"}}) {
    EXPECT_FALSE(Says(reply, answer, false)) << reply;
  }
}

TEST(TurnsTest, TheLossIsOnEachOfTheAssistantsTurns) {
  const TinyModel model;
  const text::RowEncoder encoder = text::RowEncoder::Load(model.path()).value();
  const text::Sequence sequence = encoder
                                      .Encode({"chat",
                                               "",
                                               "",
                                               {{"user", "a"},
                                                {"assistant", "b c"},
                                                {"user", "d"},
                                                {"assistant", "e"},
                                                {"user", "f"}}})
                                      .value()
                                      .at(0);
  std::vector<int64_t> targets;
  const model::PrefixTree tree = model::PackTrees({sequence}, 100)[0];
  std::ranges::transform(tree.targets, std::back_inserter(targets),
                         &model::PrefixTree::Target::token);
  EXPECT_THAT(targets, ElementsAre(6, 7, 2, 9, 2));
  EXPECT_EQ(sequence.targets(), 5);
}

TEST(RowFileTest, ReplayMakesAPassSkipNoRow) {
  const std::vector<train::RowPool> pools = {
      {.share = 0.75,
       .at =
           [](int64_t place) {
             return std::vector{text::Sequence{{static_cast<int32_t>(place)}}};
           }},
      {.share = 0.25, .rows = {{{-1}}}}};
  int next = 0;
  for (int step = 0; step < 4; ++step) {
    for (const text::Sequence& row : train::DrawBatch(pools, 5, 1, step)) {
      if (row.tokens[0] < 0) continue;
      EXPECT_EQ(row.tokens[0], next++);
    }
  }
  EXPECT_EQ(next, 15);
}

TEST(RowFileTest, GivesEveryRowInAnyOrder) {
  const TempFolder folder;
  Random random(1);
  std::vector<text::Row> rows(200);
  for (text::Row& row : rows) {
    row = {"", "q",
           std::string(1 + random.Below(random.Below(20) == 0 ? 600'000 : 9000),
                       'a')};
  }
  ASSERT_OK(text::WriteRows(folder.path() / "rows", rows));
  text::RowFile file = text::RowFile::Open(folder.path() / "rows").value();
  ASSERT_EQ(file.size(), 200);
  for (const int i : random.Sample(200, 200)) {
    EXPECT_EQ(file.At(i)->answer.size(), rows[i].answer.size());
  }
}

}  // namespace
}  // namespace temper::score
