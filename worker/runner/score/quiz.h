// Asking a model questions, and grading its answers.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "worker/runner/score/quiz_file.h"
#include "worker/runner/score/readout.h"
#include "worker/runner/text/rows.h"

namespace temper::score {

struct GradingOptions {
  int reply_tokens = 32;  // 0 if every question must have choices.
  bool exact = false;     // Exact match, rather than containing the answer.
};

struct Grades {
  double mean() const;

  // By question: 1 or 0, or 1/n if the answer is one of n tied best choices.
  std::vector<double> right;
  std::vector<std::string>
      replies;  // The likeliest choice, or the greedy reply.
  std::vector<std::vector<double>> odds;  // Each choice's log-probability.
};

// A choice's score is the sum of its tokens' log-probabilities, as the reply.
// If one choice is a prefix of another, it could never lose, so the end-of-turn
// token is scored too.
absl::StatusOr<Grades> AskQuiz(const Quiz& quiz, const GradingOptions& grading,
                               const text::RowEncoder& encoder,
                               const Readout& model);

// INVALID_ARGUMENT if the model could not be asked `item`, or could not give
// its answer.
absl::Status CheckAskable(const QuizItem& item, const GradingOptions& grading,
                          const text::RowEncoder& encoder, int max_tokens);

}  // namespace temper::score
