#include "worker/runner/score/quiz.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "worker/runner/score/quiz_file.h"
#include "worker/runner/score/readout.h"
#include "worker/runner/score/words.h"
#include "worker/runner/text/rows.h"
#include "worker/runner/text/tokenizer.h"

namespace temper::score {
namespace {

absl::StatusOr<std::vector<text::Sequence>> CandidatesOf(
    const QuizItem& item, const text::RowEncoder& encoder) {
  ASSIGN_OR_RETURN(
      std::vector<text::Sequence> open,
      encoder.Candidates(item.question, item.choices, item.system));
  for (const text::Sequence& a : open) {
    for (const text::Sequence& b : open) {
      if (&a != &b &&
          std::ranges::mismatch(a.tokens, b.tokens).in1 == a.tokens.end()) {
        return encoder.Candidates(item.question, item.choices, item.system,
                                  /*ended=*/true);
      }
    }
  }
  return open;
}

}  // namespace

double Grades::mean() const {
  return std::accumulate(right.begin(), right.end(), 0.0) / right.size();
}

absl::StatusOr<Grades> AskQuiz(const Quiz& quiz, const GradingOptions& grading,
                               const text::RowEncoder& encoder,
                               const Readout& model) {
  std::vector<text::Sequence> candidates;
  std::vector<text::Tokens> prompts;
  for (const QuizItem& item : quiz) {
    if (item.choices.empty()) {
      ASSIGN_OR_RETURN(prompts.emplace_back(),
                       encoder.Prompt(item.question, item.system));
      continue;
    }
    ASSIGN_OR_RETURN(const auto some, CandidatesOf(item, encoder));
    candidates.insert(candidates.end(), some.begin(), some.end());
  }
  ASSIGN_OR_RETURN(const std::vector<double> scores,
                   model.LogProbs(candidates, "accuracy"));
  ASSIGN_OR_RETURN(
      const auto replies,
      model.Replies(prompts, grading.reply_tokens, encoder.tokenizer()));
  Grades grades;
  auto score = scores.begin();
  auto reply = replies.begin();
  for (const QuizItem& item : quiz) {
    const std::vector<double>& odds =
        grades.odds.emplace_back(score, score + std::ssize(item.choices));
    score += std::ssize(odds);
    if (odds.empty()) {
      const std::string& said = grades.replies.emplace_back(*reply++);
      grades.right.push_back(std::ranges::any_of(item.answers,
                                                 [&](const auto& answer) {
                                                   return Says(said, answer,
                                                               grading.exact);
                                                 })
                                 ? 1
                                 : 0);
      continue;
    }
    const auto best = std::ranges::max_element(odds);
    const double own =
        odds.at(std::ranges::find(item.choices, item.answers[0]) -
                item.choices.begin());
    grades.replies.push_back(item.choices[best - odds.begin()]);
    grades.right.push_back(own == *best ? 1.0 / std::ranges::count(odds, own)
                                        : 0);
  }
  return grades;
}

absl::Status CheckAskable(const QuizItem& item, const GradingOptions& grading,
                          const text::RowEncoder& encoder, int max_tokens) {
  if (item.choices.empty() && grading.reply_tokens == 0) {
    return BadInput("has no choices, which this task needs");
  }
  if (item.choices.empty() && !grading.exact &&
      std::ranges::count(item.answers, "a", Folded) > 0) {
    return BadInput(
        "its answer is 'a', which most replies contain; give its choices, or "
        "set options.match to exact");
  }
  ASSIGN_OR_RETURN(
      const auto sequences,
      encoder.Candidates(item.question,
                         item.choices.empty() ? item.answers : item.choices,
                         item.system, /*ended=*/true));
  RETURN_IF_ERROR(text::CheckLengths(sequences, max_tokens,
                                     "answers, with their question,"));
  const int shortest =
      std::ranges::min(sequences, {}, &text::Sequence::targets).targets() - 1;
  if (!item.choices.empty() || shortest <= grading.reply_tokens) {
    return absl::OkStatus();
  }
  return BadInput("its answer has ", shortest,
                  " tokens, but options.reply_tokens limits a reply to ",
                  grading.reply_tokens);
}

}  // namespace temper::score
