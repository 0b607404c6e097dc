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

// Cuts each split that has no questions from the one before it.
absl::Status FillSplits(Quizzes& quizzes);

// How many secret questions nearly repeat a public one.
int CountNearPublic(const Quizzes& quizzes);

}  // namespace temper::tasks
