#include "worker/runner/splits/file_divider.h"

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "worker/runner/text/words.h"

namespace temper::splits {
namespace {

score::Quiz InOrderOfHash(score::Quiz quiz) {
  std::multimap<std::string, score::QuizItem> ordered;
  for (score::QuizItem& item : quiz) {
    std::string key =
        Sha256Hex(absl::StrCat(text::Folded(item.question),
                               "\n=", text::Folded(item.answers[0]))) +
        score::IdentityOf(item);
    ordered.emplace(std::move(key), std::move(item));
  }
  quiz.clear();
  for (auto& [key, item] : ordered) quiz.push_back(std::move(item));
  return quiz;
}

}  // namespace

absl::Status DivideFile(const std::vector<std::string>& parts,
                        const std::vector<Relative>& relatives,
                        Quizzes& quizzes) {
  QuestionSet set;
  score::Quiz items;
  // Two chats may be one question, once their closing thanks are cut.
  for (score::QuizItem& item :
       InOrderOfHash(std::exchange(quizzes[parts[0]], {}))) {
    if (set.Add(item) == std::ssize(items)) items.push_back(std::move(item));
  }
  const auto places = PlacesOf(
      items, parts, relatives.empty() ? Quizzes() : relatives[0].quizzes);
  std::vector<std::string> homes;  // Empty for a question that has none yet.
  std::map<Place, int> placed;
  for (int i = 0; i < std::ssize(items); ++i) {
    homes.push_back(places[i] ? places[i]->first : "");
    if (places[i]) placed[*places[i]] = i;
  }
  for (const auto& [place, i] : placed) {
    quizzes[place.first].push_back(items[i]);
  }
  for (const Relative& relative : relatives) {
    for (const std::string& part : parts) {
      for (const score::QuizItem& item : relative.quizzes.at(part)) {
        const size_t at = set.Add(item);
        homes.resize(set.questions().size());
        if (homes[at].empty()) homes[at] = part;
      }
    }
  }
  data::CopyIndex index(set.questions());
  const auto links = set.Links(index, homes.size());
  const size_t unplaced = items.size() - placed.size();
  size_t dealt = 0;
  for (const std::vector<int>& cluster : ClustersOf(links, items.size())) {
    std::string home;
    for (const int member : cluster) {
      for (const int other : links[member]) {
        if (home.empty()) home = homes[other];
      }
    }
    const size_t before = dealt;
    for (const int member : cluster) {
      if (places[member]) continue;
      ++dealt;
      quizzes[home.empty() ? parts[before * parts.size() / unplaced] : home]
          .push_back(items[member]);
    }
  }
  if (items.size() >= 2 * parts.size() &&
      std::ranges::none_of(parts, [&](const std::string& part) {
        return quizzes[part].empty();
      })) {
    return absl::OkStatus();
  }
  return BadInput("options.", parts[0], " has ",
                  Count(items.size(), "question"), ", too few",
                  items.size() < 2 * parts.size() ? "" : " or too alike",
                  " to divide in ", parts.size());
}

}  // namespace temper::splits
