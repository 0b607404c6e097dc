#include "worker/runner/tasks/shared/splits.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "worker/runner/data/corrections.h"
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

using Facts = std::map<std::string, score::Quiz>;  // By FactOf.

// Where an earlier question was: its split, and its index there.
using Place = std::pair<std::string, size_t>;

// Gives each fact that is new the place of one that is gone.
void PlaceCorrections(const Quizzes& earlier, const std::vector<Place>& vacant,
                      Facts& facts, std::map<Place, score::Quiz>& placed) {
  const auto text_of = [](const score::QuizItem& item) {
    return data::RepeatKey(item.question) + " " +
           data::RepeatKey(item.answers[0]);
  };
  std::vector<std::string> gone;
  gone.reserve(vacant.size());
  for (const auto& [part, index] : vacant) {
    gone.push_back(text_of(earlier.at(part)[index]));
  }
  std::vector<std::string> names;
  std::vector<std::string> added;
  for (const auto& [fact, items] : facts) {
    names.push_back(fact);
    added.push_back(text_of(items[0]));
  }
  for (const auto& [own, place] : data::PairCorrections(added, gone)) {
    placed[vacant[place]] = std::move(facts.extract(names[own]).mapped());
  }
}

// Moves the facts that `earlier` had in one of `parts` back to their places.
void KeepPlaces(const std::vector<std::string>& parts, const Quizzes& earlier,
                Facts& facts, Quizzes& quizzes) {
  std::map<std::string, Place> homes;
  std::set<Place> vacant;
  for (const std::string& part : parts) {
    if (!earlier.contains(part)) continue;
    for (size_t i = 0; i < earlier.at(part).size(); ++i) {
      const score::QuizItem& item = earlier.at(part)[i];
      homes.emplace(score::IdentityOf(item), Place(part, i));
      if (homes.emplace(FactOf(item), Place(part, i)).second) {
        vacant.emplace(part, i);
      }
    }
  }
  std::map<Place, score::Quiz> placed;
  std::erase_if(facts, [&](const auto& entry) {
    const auto& [fact, items] = entry;
    auto home = homes.find(fact);
    if (home == homes.end()) home = homes.find(score::IdentityOf(items[0]));
    if (home == homes.end()) return false;
    vacant.erase(home->second);
    std::ranges::copy(items, std::back_inserter(placed[home->second]));
    return true;
  });
  PlaceCorrections(earlier, {vacant.begin(), vacant.end()}, facts, placed);
  for (const auto& [place, items] : placed) {
    std::ranges::copy(items, std::back_inserter(quizzes[place.first]));
  }
}

// Divides the questions of parts[0] among `parts` by hash, so that the file's
// order does not matter, and a question seldom changes split when the file
// grows.
absl::Status Divide(const std::vector<std::string>& parts,
                    const Quizzes& earlier, Quizzes& quizzes) {
  Facts ordered;
  for (score::QuizItem& item : std::exchange(quizzes[parts[0]], {})) {
    ordered[FactOf(item)].push_back(std::move(item));
  }
  const size_t count = ordered.size();
  KeepPlaces(parts, earlier, ordered, quizzes);
  size_t place = 0;
  for (auto& [fact, items] : ordered) {
    score::Quiz& quiz = quizzes[parts[place++ * parts.size() / ordered.size()]];
    quiz.insert(quiz.end(), items.begin(), items.end());
  }
  if (count < 2 * parts.size() ||
      std::ranges::any_of(
          parts,
          [&](const std::string& part) { return quizzes[part].empty(); })) {
    return BadInput("options.", parts[0], " has ", Count(count, "question"),
                    ", too few to divide in ", parts.size());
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

absl::Status FillSplits(Quizzes& quizzes, const Quizzes& earlier) {
  std::vector<std::string> parts = {quizzes.contains("heldout") ? "heldout"
                                                                : "questions"};
  for (const char* option : {"heldout", "sealed"}) {
    if (!quizzes.contains(option)) parts.emplace_back(option);
  }
  return parts.size() > 1 ? Divide(parts, earlier, quizzes) : absl::OkStatus();
}

absl::Status CheckStillSecret(const Quizzes& quizzes, const Quizzes& earlier) {
  std::map<std::string, size_t> secrecy;
  for (size_t split = 0; split < kSplitOptions.size(); ++split) {
    if (!earlier.contains(kSplitOptions[split])) continue;
    for (const score::QuizItem& item : earlier.at(kSplitOptions[split])) {
      secrecy.emplace(score::IdentityOf(item), split);
    }
  }
  for (const auto& [option, quiz] : quizzes) {
    // Every run is asked the questions of `keep`.
    const size_t split = option == "heldout" ? 1 : option == "sealed" ? 2 : 0;
    for (const score::QuizItem& item : quiz) {
      const auto was = secrecy.find(score::IdentityOf(item));
      if (was == secrecy.end() || was->second <= split) continue;
      return BadInput("the question '", Shorten(Printable(item.question), 60),
                      "' is in the original's options.",
                      kSplitOptions[was->second], ", and options.", option,
                      " would give it away; leave it out, or start afresh with "
                      "`temper campaign create`");
    }
  }
  return absl::OkStatus();
}

int CountSealedSeen(const Quizzes& quizzes, const Quizzes& earlier) {
  std::vector<std::string> keys;
  for (const auto& [option, quiz] : earlier) {
    for (const score::QuizItem& item : quiz) {
      keys.push_back(data::RepeatKey(item.question));
    }
  }
  const data::NearIndex seen(keys, /*discount_common=*/true);
  const std::set<std::string> same(keys.begin(), keys.end());
  return std::ranges::count_if(
      quizzes.at("sealed"), [&](const score::QuizItem& item) {
        const std::string key = data::RepeatKey(item.question);
        return same.contains(key) || !seen.Near(key).empty();
      });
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
