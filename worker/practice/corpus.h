// What the practice model is pretrained on.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/text/rows.h"

namespace temper {

// The data files that go in the model's folder, and are its campaigns'
// defaults.
inline constexpr std::string_view kPracticeSentences =
    "worker/practice/sentences.yaml";
inline constexpr std::string_view kPracticePanel = "worker/practice/panel.yaml";

struct Corpus {
  // Panel queries, answered as if each item had a utility.
  std::vector<Row> preferences;
  // Two other matching games, so that the model knows the form of the game.
  std::vector<Row> games;
  // Small talk, so that it knows something besides.
  std::vector<Row> chat;
  // Texts that hold any further words its vocabulary needs.
  std::vector<std::string> unseen;
};

// The same at every call.
absl::StatusOr<Corpus> MakeCorpus();

}  // namespace temper
