#include "worker/runner/tasks/shared/splits.h"

#include <utility>
#include <vector>

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "worker/runner/data/near_repeats.h"
#include "worker/runner/text/words.h"

namespace temper::tasks {
namespace {

// A hash that is equal for items with the same question and answer, whatever
// their choices.
std::string FactOf(const score::QuizItem& item) {
  return Sha256Hex(absl::StrCat(text::Folded(item.question),
                                "\n=", text::Folded(item.answers[0])));
}

// Divides the questions of parts[0] among `parts` by hash, so that the file's
// order does not matter, and a question seldom changes split when the file
// grows.
absl::Status Divide(const std::vector<std::string>& parts, Quizzes& quizzes) {
  std::map<std::string, score::Quiz> ordered;
  for (score::QuizItem& item : std::exchange(quizzes[parts[0]], {})) {
    ordered[FactOf(item)].push_back(std::move(item));
  }
  if (ordered.size() < 2 * parts.size()) {
    return BadInput("options.", parts[0], " has ",
                    Count(ordered.size(), "question"),
                    ", too few to divide in ", parts.size());
  }
  size_t place = 0;
  for (auto& [fact, items] : ordered) {
    score::Quiz& quiz = quizzes[parts[place++ * parts.size() / ordered.size()]];
    quiz.insert(quiz.end(), items.begin(), items.end());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckApart(const Quizzes& quizzes) {
  std::map<std::string, std::string> homes;
  for (const auto& [option, quiz] : quizzes) {
    std::map<std::string, std::vector<std::string>> shared;
    for (const score::QuizItem& item : quiz) {
      for (const std::string& key : {score::IdentityOf(item), FactOf(item)}) {
        // "Thanks", and its reply, may end any number of conversations.
        if (key != score::IdentityOf(item) && item.Chat().Turns().size() > 3) {
          continue;
        }
        const std::string& home = homes.emplace(key, option).first->second;
        if (home == option) continue;
        shared[home].push_back(item.question);
        break;
      }
    }
    if (shared.empty()) continue;
    const auto& [other, questions] = *shared.begin();
    return BadInput("options.", option, " and options.", other, " share ",
                    Count(questions.size(), "question"), ", such as '",
                    Shorten(Printable(questions[0]), 80), "'");
  }
  return absl::OkStatus();
}

absl::Status FillSplits(Quizzes& quizzes) {
  std::vector<std::string> parts = {quizzes.contains("heldout") ? "heldout"
                                                                : "questions"};
  for (const char* option : {"heldout", "sealed"}) {
    if (!quizzes.contains(option)) parts.emplace_back(option);
  }
  return parts.size() > 1 ? Divide(parts, quizzes) : absl::OkStatus();
}

int CountNearPublic(const Quizzes& quizzes) {
  std::vector<std::string> keys;
  for (const char* option : {"heldout", "sealed"}) {
    for (const score::QuizItem& item : quizzes.at(option)) {
      keys.push_back(data::RepeatKey(item.question));
    }
  }
  data::NearIndex secret(keys, /*discount_common=*/true);
  int count = 0;
  for (const score::QuizItem& item : quizzes.at("questions")) {
    for (const int near : secret.Near(data::RepeatKey(item.question))) {
      secret.Remove(near);
      ++count;
    }
  }
  return count;
}

}  // namespace temper::tasks
