#include "worker/runner/splits/quizzes.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "worker/runner/data/corrections.h"
#include "worker/runner/text/words.h"

namespace temper::splits {
namespace {

// The chat without its last exchange. Nothing if no trained reply would be
// left.
std::optional<text::Row> BeforeLastTurn(const score::QuizItem& item) {
  if (!item.chat) return std::nullopt;
  text::Row chat = *item.chat;
  std::vector<text::Message>& turns = chat.messages;
  while (!turns.empty() && turns.back().role != "user") turns.pop_back();
  if (!turns.empty()) turns.pop_back();
  const auto opening = std::ranges::find(turns, "user", &text::Message::role);
  if (std::none_of(opening, turns.end(), [](const text::Message& turn) {
        return turn.role == "assistant" && turn.trained;
      })) {
    return std::nullopt;
  }
  return chat;
}

// A last turn closes a chat if it only thanks or, in any language, if many
// chats have it and nearly all give it one reply.
void CutClosings(score::Quiz& quiz) {
  std::map<std::string, std::map<std::string, size_t>> replies;
  std::map<std::string, size_t> totals;
  for (const score::QuizItem& item : quiz) {
    if (!BeforeLastTurn(item)) continue;
    ++replies[text::Folded(item.question)][text::Folded(item.answers[0])];
    ++totals[text::Folded(item.question)];
  }
  std::set<std::string> stock;
  for (const auto& [turn, counts] : replies) {
    for (const auto& [reply, count] : counts) {
      if (count >= std::max<size_t>(3, quiz.size() / 20) &&
          count >= 0.9 * totals[turn]) {
        stock.insert(turn);
      }
    }
  }
  for (score::QuizItem& item : quiz) {
    while (const std::optional<text::Row> shorter = BeforeLastTurn(item)) {
      if (!data::IsClosing(item.question) &&
          !stock.contains(text::Folded(item.question))) {
        break;
      }
      item = score::ItemFrom(*shorter);
    }
  }
}

}  // namespace

void Tidy(score::Quiz& quiz, const data::UsualSetting& usual) {
  CutClosings(quiz);
  const std::string system = usual.system.text();
  const std::string tools = usual.tools.text();
  for (score::QuizItem& item : quiz) {
    if (item.system == system) item.system.clear();
    if (!item.chat) continue;
    if (item.chat->tools == tools) item.chat->tools.clear();
    if (!system.empty() && item.chat->System() == system) {
      item.chat->messages.erase(item.chat->messages.begin());
    }
  }
}

data::Question QuestionOf(const score::QuizItem& item, bool set_aside) {
  return {item.Chat(), item.answers, set_aside,
          !item.choices.empty() || !item.system.empty()};
}

int QuestionSet::Add(const score::QuizItem& item, bool set_aside) {
  const auto [at, added] = indices_.emplace(
      absl::StrCat(score::IdentityOf(item), item.system, "\n", item.answers[0]),
      questions_.size());
  if (added) questions_.push_back(QuestionOf(item, set_aside));
  return at->second;
}

std::vector<std::vector<int>> QuestionSet::Links(data::CopyIndex& index,
                                                 int count) const {
  std::vector<std::vector<int>> links(count);
  for (int own = 0; own < count; ++own) {
    links[own].push_back(own);
    for (const int other : index.CopiedBy(questions_[own].chat)) {
      if (other == own || other >= count) continue;
      links[own].push_back(other);
      links[other].push_back(own);
    }
  }
  return links;
}

std::vector<std::vector<int>> ClustersOf(
    const std::vector<std::vector<int>>& links, int count) {
  std::vector<std::vector<int>> clusters;
  std::vector<bool> taken(count);
  for (int first = 0; first < count; ++first) {
    if (taken[first]) continue;
    taken[first] = true;
    std::vector<int>& members = clusters.emplace_back(1, first);
    for (size_t next = 0; next < members.size(); ++next) {
      for (const int other : links[members[next]]) {
        if (other >= count || taken[other]) continue;
        taken[other] = true;
        members.push_back(other);
      }
    }
    std::ranges::sort(members);
  }
  return clusters;
}

std::vector<std::optional<Place>> PlacesOf(
    const score::Quiz& items, const std::vector<std::string>& parts,
    const Quizzes& earlier) {
  const auto key_of = [](const score::QuizItem& item) {
    return score::IdentityOf(item) + item.system;
  };
  const auto text_of = [](const score::QuizItem& item) {
    return absl::StrCat(
        text::Folded(item.question), " ",
        item.is_document() ? "" : text::Folded(item.answers[0]));
  };
  std::multimap<std::string, Place> vacant;
  for (const std::string& part : parts) {
    for (size_t i = 0; earlier.contains(part) && i < earlier.at(part).size();
         ++i) {
      vacant.emplace(key_of(earlier.at(part)[i]), Place(part, i));
    }
  }
  std::vector<std::optional<Place>> places(items.size());
  std::vector<size_t> unplaced;
  std::vector<std::string> added;
  for (size_t i = 0; i < items.size() && !earlier.empty(); ++i) {
    if (const auto home = vacant.extract(key_of(items[i]))) {
      places[i] = home.mapped();
    } else {
      unplaced.push_back(i);
      added.push_back(text_of(items[i]));
    }
  }
  std::vector<Place> left;
  std::vector<std::string> gone;
  for (const auto& [key, place] : vacant) {
    left.push_back(place);
    gone.push_back(text_of(earlier.at(place.first)[place.second]));
  }
  for (const auto& [own, was] : data::PairCorrections(added, gone)) {
    places[unplaced[own]] = left[was];
  }
  return places;
}

}  // namespace temper::splits
