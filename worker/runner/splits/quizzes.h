// A campaign's questions in their splits: public, held-out and sealed.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "worker/runner/data/copies.h"
#include "worker/runner/data/usual_setting.h"
#include "worker/runner/score/quiz/quiz_file.h"

namespace temper::splits {

using Quizzes = std::map<std::string, score::Quiz>;  // By option.

inline constexpr std::array kSplitOptions = {"questions", "heldout", "sealed"};

// From 0 for the public questions, and those of `keep`, to 2 for the sealed.
inline int SecrecyOf(const std::string& option) {
  return option == "sealed" ? 2 : option == "heldout" ? 1 : 0;
}

// A campaign with the same original as the one that is being opened.
struct Relative {
  Quizzes quizzes;
  Path rows;  // Those that it trains on.
  bool sets_aside = false;
};

// Puts questions in the form in which they are asked. A chat ends before any
// closing thanks. The rows' usual system prompt and tools are taken out, since
// the campaign supplies its own.
void Tidy(score::Quiz& quiz, const data::UsualSetting& usual);

// `set_aside` if it was a training row, whose every turn is a question.
data::Question QuestionOf(const score::QuizItem& item, bool set_aside = false);

// Questions for a CopyIndex, which has each once however many campaigns ask it,
// so that a clone finds the same copies as its original.
class QuestionSet {
 public:
  // Returns its index.
  int Add(const score::QuizItem& item, bool set_aside = false);
  const std::vector<data::Question>& questions() const { return questions_; }

  // For each of the first `count`, those of them that it copies or is copied
  // by, itself included.
  std::vector<std::vector<int>> Links(data::CopyIndex& index, int count) const;

 private:
  std::map<std::string, int> indices_;
  std::vector<data::Question> questions_;
};

// The groups that chains of links make among the first `count` questions, in
// the order of their first members.
std::vector<std::vector<int>> ClustersOf(
    const std::vector<std::vector<int>>& links, int count);

// Where a question was: its split's option, and its index there.
using Place = std::pair<std::string, size_t>;

// The place among `parts` of `earlier` that each item keeps: its own or, for a
// new one, that of the vanished question which it is most like.
std::vector<std::optional<Place>> PlacesOf(
    const score::Quiz& items, const std::vector<std::string>& parts,
    const Quizzes& earlier);

}  // namespace temper::splits
