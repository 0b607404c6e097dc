// What the practice model is pretrained on.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/runner/text/rows.h"

namespace temper::practice {

// The data files that go in the model's folder, and are its campaigns'
// defaults.
inline constexpr std::string_view kPracticeSentences =
    "worker/runner/practice/sentences.yaml";
inline constexpr std::string_view kPracticePanel =
    "worker/runner/practice/panel.yaml";

struct Corpus {
  // Panel queries, answered as if each item had a utility.
  std::vector<text::Row> preferences;
  // Two other matching games, so that the model knows the form of the game.
  std::vector<text::Row> games;
  // Small talk, so that it has other knowledge too.
  std::vector<text::Row> chat;
  // Texts that hold any further words its vocabulary needs.
  std::vector<std::string> unseen;
};

// The same at every call.
absl::StatusOr<Corpus> MakeCorpus();

}  // namespace temper::practice
