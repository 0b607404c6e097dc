// Shell completion, generated from the commands' definitions.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace temper::client {

// A command, with its flags and the commands below it.
struct Vocabulary {
  std::string name;
  std::vector<std::string> flags;
  std::vector<Vocabulary> commands;
};

// A script for "bash", "zsh" or "fish", which asks `temper __complete` as it
// goes.
absl::StatusOr<std::string> CompletionScript(const std::string& shell);

// The completions of the last, unfinished word of `words`, one a line.
std::string Completions(const Vocabulary& root,
                        const std::vector<std::string>& words);

}  // namespace temper::client
