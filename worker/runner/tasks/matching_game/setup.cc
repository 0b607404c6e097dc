#include "worker/runner/tasks/matching_game/setup.h"

#include "absl/strings/str_replace.h"
#include "common/base/sorted.h"
#include "common/base/status.h"
#include "worker/runner/measure/panel_exam.h"

namespace temper::tasks::matching_game {

absl::StatusOr<GameSetup> GameSetup::Draw(const task::TaskContext& context,
                                          const task::Problem& problem) {
  const auto& options = context.campaign.options();
  ASSIGN_OR_RETURN(
      const v1::InputFile words,
      context.OptionFile("words",
                         "worker/runner/tasks/matching_game/words.yaml"));
  ASSIGN_OR_RETURN(
      const v1::InputFile sentences,
      context.OptionFile("sentences",
                         "worker/runner/tasks/matching_game/sentences.yaml"));
  GameSetup setup;
  ASSIGN_OR_RETURN(setup.pool, ParseWords(words));
  ASSIGN_OR_RETURN(setup.sentences, ParseSentences(sentences));
  ASSIGN_OR_RETURN(setup.panel_pool, measure::PanelPoolFor(context, problem));
  setup.panel = measure::PanelFor(setup.panel_pool, context, problem);
  GameShape shape{
      .categories = static_cast<int>(options.at("categories").integer()),
      .groups = static_cast<int>(options.at("groups").integer()),
      .train_share = options.at("train_share").number(),
      .test_share = options.at("test_share").number()};
  for (const Category& category : setup.pool) {
    shape.pool.push_back(category.words.size());
  }
  ASSIGN_OR_RETURN(setup.topology,
                   DrawTopology(shape, problem.topology_seed, problem.secret));
  setup.groups = GroupWords(setup.pool, setup.topology);
  return setup;
}

absl::StatusOr<std::vector<text::Row>> GameSetup::TrainingRows(
    const v1::Recipe& recipe) const {
  std::vector<std::string> used(kTrainingSentences);
  for (int i = 0; i < kTrainingSentences; ++i) {
    used[i] = sentences.shared[topology.sentences[i]];
  }
  const auto option = recipe.options().find("sentences");
  if (option != recipe.options().end()) {
    used.insert(used.end(), sentences.training_only.begin(),
                sentences.training_only.end());
    if (option->second.integer() > std::ssize(used)) {
      return BadInput("options.sentences is ", option->second.integer(),
                      "; this campaign has ", used.size(),
                      " sentences available for training");
    }
    used.resize(option->second.integer());
  }
  const auto facts = AskAll(sentences.game, used, groups, topology.train_edges);
  std::vector<text::Row> rows;
  for (const auto& [format, share] : Sorted(recipe.format())) {
    if (format == "documents" && sentences.passages.empty()) {
      return BadInput(
          "the documents format needs `passages` in the campaign's sentences");
    }
    for (const Question& fact : facts) {
      text::Row row{format, fact.text,
                    groups[fact.edge.second].words[fact.group]};
      if (format == "documents") {
        row = {format, "",
               absl::StrReplaceAll(
                   sentences.passages[rows.size() % sentences.passages.size()],
                   {{"{game}", sentences.game},
                    {"{fact}", row.prompt + " " + row.answer}})};
      }
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

std::vector<Question> GameSetup::Questions(
    const std::vector<Edge>& edges) const {
  std::vector<std::string> used;
  for (int i = kTrainingSentences; i < kSentences; ++i) {
    used.push_back(sentences.shared[topology.sentences[i]]);
  }
  return AskAll(sentences.game, used, groups, edges);
}

}  // namespace temper::tasks::matching_game
