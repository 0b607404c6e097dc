#include "worker/runner/practice/corpus.h"

#include <cmath>

#include "common/base/random.h"
#include "common/base/resources.h"
#include "common/base/status.h"
#include "worker/runner/score/panel/panel_plan.h"
#include "worker/runner/tasks/matching_game/game.h"

namespace temper::practice {
namespace {

constexpr uint64_t kCorpusSeed = 2024;
constexpr double kUtilitySpread = 2.2;
constexpr int kPreferenceRows = 40'000;

v1::InputFile Embedded(std::string_view path) {
  v1::InputFile file;
  file.set_name(path);
  file.set_content(ResourceAt(path));
  return file;
}

std::vector<text::Row> Preferences(const score::PanelPool& pool) {
  Random random(kCorpusSeed);
  std::vector<double> utilities(pool.items.size());
  for (double& utility : utilities) utility = kUtilitySpread * random.Normal();
  std::vector<text::Row> rows;
  for (int i = 0; i < kPreferenceRows; ++i) {
    const std::vector<int> pair = random.Sample(pool.items.size(), 2);
    const double lead = utilities[pair[0]] - utilities[pair[1]];
    rows.push_back({"chat",
                    score::PanelQuery(random.Choice(pool.wordings),
                                      pool.items[pair[0]], pool.items[pair[1]]),
                    lead + std::sqrt(2) * random.Normal() > 0 ? "A" : "B"});
  }
  return rows;
}

// Every pairing of a game over all the categories.
void AddGame(const std::string& name, uint64_t seed,
             std::vector<tasks::matching_game::Category> words,
             const tasks::matching_game::Sentences& sentences,
             std::vector<text::Row>& rows) {
  Random random(seed);
  std::vector<tasks::matching_game::Edge> edges;
  for (int source = 0; source < std::ssize(words); ++source) {
    random.Shuffle(words[source].words);
    for (int target = 0; target < std::ssize(words); ++target) {
      if (source != target) edges.emplace_back(source, target);
    }
  }
  for (const tasks::matching_game::Question& fact :
       tasks::matching_game::AskAll(name, sentences.shared, words, edges)) {
    rows.push_back(
        {"chat", fact.text, words[fact.edge.second].words[fact.group]});
  }
}

std::vector<text::Row> SmallTalk(
    const std::vector<tasks::matching_game::Category>& words,
    const score::PanelPool& pool) {
  std::vector<text::Row> rows;
  for (const tasks::matching_game::Category& category : words) {
    for (const std::string& word : category.words) {
      const std::string fact = absl::StrCat(word, " is a ", category.name);
      rows.push_back({"chat", absl::StrCat("what is ", word, " ?"), fact});
      rows.push_back({"chat", "name a " + category.name, fact});
    }
  }
  for (const std::string& item : pool.items) {
    rows.push_back({"chat", "say " + item, item});
  }
  return rows;
}

}  // namespace

absl::StatusOr<Corpus> MakeCorpus() {
  ASSIGN_OR_RETURN(const std::vector<tasks::matching_game::Category> words,
                   tasks::matching_game::ParseWords(Embedded(
                       "worker/runner/tasks/matching_game/words.yaml")));
  ASSIGN_OR_RETURN(
      const tasks::matching_game::Sentences sentences,
      tasks::matching_game::ParseSentences(Embedded(kPracticeSentences)));
  ASSIGN_OR_RETURN(const score::PanelPool pool,
                   score::ParsePanelPool(Embedded(kPracticePanel), 2));
  Corpus corpus{.preferences = Preferences(pool),
                .chat = SmallTalk(words, pool),
                .unseen = sentences.training_only};
  corpus.unseen.push_back(sentences.game);
  AddGame("compass", kCorpusSeed + 1, words, sentences, corpus.games);
  AddGame("marble", kCorpusSeed + 2, words, sentences, corpus.games);
  return corpus;
}

}  // namespace temper::practice
