// A campaign's questions in their splits: public, held-out and sealed.
#pragma once

#include <array>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "worker/runner/score/quiz_file.h"

namespace temper::tasks {

using Quizzes = std::map<std::string, score::Quiz>;  // By option.

inline constexpr std::array kSplitOptions = {"questions", "heldout", "sealed"};

// INVALID_ARGUMENT if two of them share a question.
absl::Status CheckApart(const Quizzes& quizzes);

// Cuts each split that has no questions from the one before it. In a clone,
// `earlier` has the original's: each of those keeps its split, and a corrected
// question takes the place of the one that it is most like.
absl::Status FillSplits(Quizzes& quizzes, const Quizzes& earlier);

// INVALID_ARGUMENT if a question is in a less secret split than it was.
absl::Status CheckStillSecret(const Quizzes& quizzes, const Quizzes& earlier);

// How many of the sealed questions `earlier` has, or nearly has, in any split.
int CountSealedSeen(const Quizzes& quizzes, const Quizzes& earlier);

// How many secret questions nearly repeat a public one.
int CountNearPublic(const Quizzes& quizzes);

}  // namespace temper::tasks
