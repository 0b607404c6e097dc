#include "worker/tasks/questions/changes.h"

#include <algorithm>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "common/status.h"
#include "common/text.h"
#include "worker/score/quiz.h"
#include "worker/score/quiz_file.h"
#include "worker/score/readout.h"
#include "worker/tasks/tables.h"
#include "worker/text/rows.h"

namespace temper {
namespace {

constexpr int kMostRows = 100;

std::string Brief(const std::string& text) {
  return Shorten(Printable(text.substr(0, 2000)), 300);
}

}  // namespace

void KeepMarks(const std::string& name, const Marks& marks, bool with_replies,
               v1::Detail& detail) {
  (*detail.mutable_items())[name].mutable_values()->Assign(marks.right.begin(),
                                                           marks.right.end());
  if (!with_replies) return;
  // Every job of the split carries these.
  const int width = std::min<int>(300, 500'000 / marks.replies.size());
  for (const std::string& reply : marks.replies) {
    (*detail.mutable_texts())[name].add_cells(Shorten(Brief(reply), width));
  }
}

void AddWonAndLost(const std::string& name, const std::string& prefix,
                   const std::string& what, const Quiz& quiz,
                   const Marks& marks, const v1::Detail& base,
                   v1::Detail& detail) {
  for (const bool won : {true, false}) {
    const std::string word = won ? "won" : "lost";
    v1::Detail::Table& table =
        AddTable(detail, prefix + word, absl::StrCat(what, " ", word),
                 {"question", "answer", "before", "after"});
    for (int i = 0; i < std::ssize(quiz); ++i) {
      const double gain = marks.right[i] - base.items().at(name).values(i);
      if (won ? gain <= 0 : gain >= 0) continue;
      AddRow(table,
             {Brief(quiz[i].question), Brief(quiz[i].answers[0]),
              base.texts().at(name).cells(i), Brief(marks.replies[i])},
             kMostRows);
    }
  }
}

absl::Status AddSampleReplies(const Quiz& prompts, const Marking& marking,
                              const RowEncoder& encoder, const Readout& model,
                              const v1::Detail* base, v1::Detail& detail) {
  ASSIGN_OR_RETURN(const Marks marks,
                   AskQuiz(prompts, marking, encoder, model));
  if (base == nullptr) {
    KeepMarks("replies", marks, true, detail);
    return absl::OkStatus();
  }
  v1::Detail::Table& table = AddTable(detail, "replies", "Sample replies",
                                      {"question", "before", "after"});
  for (int i = 0; i < std::ssize(prompts); ++i) {
    AddRow(table,
           {Brief(prompts[i].question), base->texts().at("replies").cells(i),
            Brief(marks.replies[i])});
  }
  return absl::OkStatus();
}

}  // namespace temper
