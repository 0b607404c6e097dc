#include "worker/runner/tasks/matching_game/game.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "common/formats/values.h"

namespace temper::tasks::matching_game {
namespace {

absl::Status ReadSentences(const formats::Node& list,
                           std::vector<std::string>& into) {
  ASSIGN_OR_RETURN(into, formats::ReadTexts(list, 0));
  for (const formats::Node& item : list.children) {
    for (const char* slot : {"{word}", "{target}"}) {
      if (!absl::StrContains(item.text, slot)) {
        return item.Error("a sentence needs ", slot);
      }
    }
    const std::string rest = absl::StrReplaceAll(
        item.text,
        {{"{game}", ""}, {"{word}", ""}, {"{source}", ""}, {"{target}", ""}});
    if (absl::StrContains(rest, '{')) {
      return item.Error("the slots are {game}, {word}, {source} and {target}");
    }
  }
  return absl::OkStatus();
}

absl::Status ReadPassages(const formats::Node& list,
                          std::vector<std::string>& into) {
  ASSIGN_OR_RETURN(into, formats::ReadTexts(list, 0));
  for (const formats::Node& item : list.children) {
    if (!absl::StrContains(item.text, "{fact}")) {
      return item.Error("a passage needs {fact}");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Category>> ParseWords(const v1::InputFile& file) {
  ASSIGN_OR_RETURN(const formats::Node root,
                   formats::ParseDocument(file.name(), file.content()));
  std::vector<Category> pool;
  for (const formats::Node& entry : root.children) {
    ASSIGN_OR_RETURN(std::vector<std::string> words,
                     formats::ReadTexts(entry, 4));
    pool.push_back({entry.key, std::move(words)});
  }
  return pool;
}

absl::StatusOr<Sentences> ParseSentences(const v1::InputFile& file) {
  ASSIGN_OR_RETURN(const formats::Node root,
                   formats::ParseDocument(file.name(), file.content()));
  Sentences s;
  RETURN_IF_ERROR(formats::ReadFields(
      root,
      {{"game",
        [&](const formats::Node& n) {
          ASSIGN_OR_RETURN(s.game, formats::ReadText(n, 100));
          return absl::OkStatus();
        }},
       {"sentences",
        [&](const formats::Node& n) { return ReadSentences(n, s.shared); }},
       {"passages",
        [&](const formats::Node& n) { return ReadPassages(n, s.passages); }},
       {"training_only", [&](const formats::Node& n) {
          return ReadSentences(n, s.training_only);
        }}}));
  RETURN_IF_ERROR(formats::RequireField(root, "game", "Lantern"));
  if (s.shared.size() != kSentences) {
    return root.Error("has ", s.shared.size(), " sentences; expected ",
                      kSentences);
  }
  for (const std::string& sentence : s.training_only) {
    if (std::ranges::count(s.shared, sentence) > 0) {
      return root.Error("'", sentence,
                        "' is in both lists, so a recipe could "
                        "train on an evaluation sentence");
    }
  }
  return s;
}

std::vector<Category> GroupWords(const std::vector<Category>& pool,
                                 const Topology& topology) {
  std::vector<Category> groups;
  for (size_t i = 0; i < topology.categories.size(); ++i) {
    const Category& from = pool[topology.categories[i]];
    Category& category = groups.emplace_back(Category{.name = from.name});
    for (const int word : topology.words[i]) {
      category.words.push_back(from.words[word]);
    }
  }
  return groups;
}

std::vector<Question> AskAll(const std::string& game,
                             const std::vector<std::string>& sentences,
                             const std::vector<Category>& groups,
                             const std::vector<Edge>& edges) {
  std::vector<Question> questions;
  for (const Edge& edge : edges) {
    const Category& source = groups[edge.first];
    for (int group = 0; group < std::ssize(source.words); ++group) {
      for (const std::string& sentence : sentences) {
        questions.push_back(
            {absl::StrReplaceAll(sentence,
                                 {{"{game}", game},
                                  {"{word}", source.words[group]},
                                  {"{source}", source.name},
                                  {"{target}", groups[edge.second].name}}),
             edge, group});
      }
    }
  }
  return questions;
}

}  // namespace temper::tasks::matching_game
