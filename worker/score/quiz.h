// Putting questions to a model.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "worker/score/quiz_file.h"
#include "worker/score/readout.h"
#include "worker/text/rows.h"

namespace temper {

struct Marking {
  int reply_tokens = 32;  // 0 if every question must have choices.
  bool exact = false;     // Whether a reply may say no more than the answer.
};

struct Marks {
  double mean() const;

  // By question: 1 or 0, or a share where choices tie.
  std::vector<double> right;
  std::vector<std::string>
      replies;  // The likeliest choice, or the greedy reply.
  std::vector<std::vector<double>> odds;  // Each choice's log-probability.
};

// A choice's score is the sum of its tokens' log-probabilities, as the reply.
// Where one choice starts with another, which could then never lose, the end of
// the turn counts too.
absl::StatusOr<Marks> AskQuiz(const Quiz& quiz, const Marking& marking,
                              const RowEncoder& encoder, const Readout& model);

// INVALID_ARGUMENT if the model could not be asked `item`, or could not give
// its answer.
absl::Status CheckAskable(const QuizItem& item, const Marking& marking,
                          const RowEncoder& encoder, int max_tokens);

}  // namespace temper
