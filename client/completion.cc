#include "client/completion.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace temper::client {

absl::StatusOr<std::string> CompletionScript(const std::string& shell) {
  std::string bash = R"sh(_temper() {
  COMPREPLY=($(temper __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _temper temper
)sh";
  if (shell == "bash") return bash;
  if (shell == "zsh") {
    return R"sh(_temper() {
  local -a found
  found=(${(f)"$(temper __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  compadd -a found || _files
}
compdef _temper temper
)sh";
  }
  if (shell == "fish") {
    return R"sh(complete -c temper -a '(temper __complete (commandline -opc)[2..] (commandline -ct | string collect -a))'
)sh";
  }
  return BadInput("there is no completion for '", shell,
                  "'; expected bash, zsh or fish");
}

std::string Completions(const Vocabulary& root,
                        const std::vector<std::string>& words) {
  const Vocabulary* at = &root;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const auto below =
        std::ranges::find(at->commands, words[i], &Vocabulary::name);
    if (below != at->commands.end()) at = &*below;
  }
  const std::string start = words.empty() ? "" : words.back();
  std::string lines;
  const auto offer = [&](const std::string& word) {
    if (word.starts_with(start)) absl::StrAppend(&lines, word, "\n");
  };
  for (const Vocabulary& command : at->commands) offer(command.name);
  if (start.starts_with('-')) std::ranges::for_each(at->flags, offer);
  return lines;
}

}  // namespace temper::client
