#include "worker/runner/tasks/questions/changes.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/text.h"
#include "worker/runner/score/quiz/quiz.h"
#include "worker/runner/score/quiz/quiz_file.h"
#include "worker/runner/score/tables.h"

namespace temper::tasks::questions {
namespace {

constexpr int kMostRows = 100;

std::string Brief(const std::string& text) {
  return Shorten(Printable(text.substr(0, 2000)), 300);
}

}  // namespace

void KeepGrades(const std::string& name, const score::Grades& grades,
                bool with_replies, v1::Detail& detail) {
  (*detail.mutable_items())[name].mutable_values()->Assign(grades.right.begin(),
                                                           grades.right.end());
  if (!with_replies) return;
  // The base model's replies are sent with every job of the split, so cap their
  // total size.
  const int width = std::min<int>(300, 500'000 / grades.replies.size());
  for (const std::string& reply : grades.replies) {
    (*detail.mutable_texts())[name].add_cells(Shorten(Brief(reply), width));
  }
}

void AddWonAndLost(const std::string& name, const std::string& prefix,
                   const std::string& what, const score::Quiz& quiz,
                   const score::Grades& grades, const v1::Detail& base,
                   v1::Detail& detail) {
  for (const bool won : {true, false}) {
    const std::string word = won ? "won" : "lost";
    v1::Detail::Table& table =
        score::AddTable(detail, prefix + word, absl::StrCat(what, " ", word),
                        {"question", "answer", "before", "after"});
    for (int i = 0; i < std::ssize(quiz); ++i) {
      const double gain = grades.right[i] - base.items().at(name).values(i);
      if (won ? gain <= 0 : gain >= 0) continue;
      score::AddRow(table,
                    {Brief(quiz[i].question), Brief(quiz[i].answers[0]),
                     base.texts().at(name).cells(i), Brief(grades.replies[i])},
                    kMostRows);
    }
  }
}

void AddStillWrong(const score::Quiz& quiz, const score::Grades& grades,
                   bool by_likelihood, v1::Detail& detail) {
  v1::Detail::Table& table =
      by_likelihood
          ? score::AddTable(detail, "wrong",
                            "Public questions, least likely first",
                            {"question", "answer", "likelihood"})
          : score::AddTable(detail, "wrong", "Public questions still wrong",
                            {"question", "answer", "after"});
  std::vector<size_t> order(quiz.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](size_t i) { return grades.right[i]; });
  for (const size_t i : order) {
    if (grades.right[i] == 1) break;
    score::AddRow(
        table,
        {Brief(quiz[i].question),
         quiz[i].is_document() ? "(a document)" : Brief(quiz[i].answers[0]),
         by_likelihood ? absl::StrFormat("%.3f", grades.right[i])
                       : Brief(grades.replies[i])},
        kMostRows);
  }
}

void AddSampleReplies(const score::Quiz& prompts,
                      const std::vector<std::string>& replies,
                      const v1::Detail* base, v1::Detail& detail) {
  if (base == nullptr) {
    return KeepGrades("replies", {.replies = replies}, true, detail);
  }
  v1::Detail::Table& table = score::AddTable(
      detail, "replies", "Sample replies", {"question", "before", "after"});
  for (int i = 0; i < std::ssize(prompts); ++i) {
    score::AddRow(table,
                  {Brief(prompts[i].question),
                   base->texts().at("replies").cells(i), Brief(replies[i])});
  }
}

}  // namespace temper::tasks::questions
