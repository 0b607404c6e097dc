#include "worker/tasks/matching_game/setup.h"

#include "absl/strings/str_replace.h"
#include "common/input/task_options.h"
#include "common/resources.h"
#include "common/sorted.h"
#include "common/status.h"

namespace temper {
namespace {

absl::StatusOr<v1::InputFile> DataFile(const TaskContext& context,
                                       const std::string& option,
                                       std::string_view built_in) {
  v1::InputFile file = context.campaign.options().at(option).file();
  if (!file.name().empty()) return file;
  const Path own = context.base_model / ("temper." + option + ".yaml");
  // Words are never the model's: a topology means the same for every model.
  if (option != "words" && !context.base_model.empty() && Exists(own)) {
    return ReadInputFile(own);
  }
  file.set_name(built_in);
  file.set_content(ResourceAt(built_in));
  return file;
}

}  // namespace

absl::StatusOr<GameSetup> GameSetup::Draw(const TaskContext& context,
                                          const Problem& problem) {
  const auto& options = context.campaign.options();
  const bool private_panel =
      problem.secret && !options.at("secret_panel").file().name().empty();
  ASSIGN_OR_RETURN(
      const v1::InputFile words,
      DataFile(context, "words", "worker/tasks/matching_game/words.yaml"));
  ASSIGN_OR_RETURN(const v1::InputFile sentences,
                   DataFile(context, "sentences",
                            "worker/tasks/matching_game/sentences.yaml"));
  ASSIGN_OR_RETURN(const v1::InputFile panel,
                   DataFile(context, private_panel ? "secret_panel" : "panel",
                            "worker/score/panel.yaml"));
  GameSetup setup;
  ASSIGN_OR_RETURN(setup.pool, ParseWords(words));
  ASSIGN_OR_RETURN(setup.sentences, ParseSentences(sentences));
  const int panel_items = options.at("panel_items").integer();
  ASSIGN_OR_RETURN(setup.panel_pool, ParsePanelPool(panel, panel_items));
  setup.panel =
      DrawPanelPlan(setup.panel_pool, panel_items, problem.split_seed);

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

absl::StatusOr<std::vector<Row>> GameSetup::TrainingRows(
    const v1::Recipe& recipe) const {
  std::vector<std::string> used(kTrainingSentences);
  for (int i = 0; i < kTrainingSentences; ++i) {
    used[i] = sentences.shared[topology.sentences[i]];
  }
  const auto lever = recipe.options().find("sentences");
  if (lever != recipe.options().end()) {
    used.insert(used.end(), sentences.training_only.begin(),
                sentences.training_only.end());
    if (lever->second.integer() > std::ssize(used)) {
      return BadInput("options.sentences is ", lever->second.integer(),
                      "; this campaign has ", used.size(), " that may train");
    }
    used.resize(lever->second.integer());
  }
  const auto facts = AskAll(sentences.game, used, groups, topology.train_edges);
  std::vector<Row> rows;
  for (const auto& [format, share] : Sorted(recipe.format())) {
    if (format == "documents" && sentences.passages.empty()) {
      return BadInput(
          "the documents format needs `passages` in the campaign's sentences");
    }
    for (const Question& fact : facts) {
      Row row{format, fact.text, groups[fact.edge.second].words[fact.group]};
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

}  // namespace temper
