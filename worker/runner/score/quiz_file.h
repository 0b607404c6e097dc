// A user's file of questions. docs/your-data.md has its fields.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"

namespace temper::score {

inline constexpr int kMaxQuestions = 30'000;

struct QuizItem {
  bool operator==(const QuizItem&) const = default;

  std::string system;
  std::string question;
  std::vector<std::string> choices;  // None if the model replies freely.
  std::vector<std::string>
      answers;  // One of the choices, or any replies that count.
};
using Quiz = std::vector<QuizItem>;

// INVALID_ARGUMENT names the line: also for a question that is there twice, and
// for answers that could be read in two ways.
absl::StatusOr<Quiz> ReadQuiz(const Path& path);

// A hash that is equal for items with the same question and choices, in any
// order.
std::string IdentityOf(const QuizItem& item);

// Serializes a quiz in its canonical form, and loads that form.
std::string WriteQuiz(const Quiz& quiz);
absl::StatusOr<Quiz> LoadQuiz(const Path& written);

}  // namespace temper::score
