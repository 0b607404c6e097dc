// The matching game in words: its data files, and the facts of a topology.
#pragma once

#include <string>
#include <vector>

#include "temper/v1/task.pb.h"
#include "worker/runner/tasks/matching_game/topology.h"

namespace temper::tasks::matching_game {

struct Category {
  std::string name;
  std::vector<std::string> words;
};

struct Sentences {
  std::string game;                        // Its name.
  std::vector<std::string> shared;         // kSentences of them.
  std::vector<std::string> training_only;  // Never evaluated.
  std::vector<std::string> passages;       // Each has {fact}. For documents.
};

// INVALID_ARGUMENT names the line.
absl::StatusOr<std::vector<Category>> ParseWords(const v1::InputFile& file);
absl::StatusOr<Sentences> ParseSentences(const v1::InputFile& file);

// The categories of `topology`, each with its words in the order of the groups.
std::vector<Category> GroupWords(const std::vector<Category>& pool,
                                 const Topology& topology);

// One fact in one sentence.
struct Question {
  std::string text;
  Edge edge;
  int group = 0;  // The answer is this word of the edge's target.
};

// Every fact of `edges` in each of `sentences`: by edge, group, then sentence.
std::vector<Question> AskAll(const std::string& game,
                             const std::vector<std::string>& sentences,
                             const std::vector<Category>& groups,
                             const std::vector<Edge>& edges);

}  // namespace temper::tasks::matching_game
