// `temper selftest`, which hands over to the runner.
#include <unistd.h>

#include <string>
#include <vector>

#include "client/commands/commands.h"
#include "common/home.h"
#include "common/status.h"

namespace temper {

absl::Status SelfTest(const Arguments& arguments) {
  const SelfTestFlags& flags = arguments.selftest;
  std::vector<std::string> words = {RunnerProgram(), "selftest"};
  if (arguments.json) words.emplace_back("--json");
  for (const std::string& name : flags.only) words.push_back("--only=" + name);
  if (!flags.out.empty()) words.push_back("--out=" + flags.out);
  if (!flags.shape.empty()) words.push_back("--shape=" + flags.shape);
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  execv(argv[0], argv.data());
  return absl::FailedPreconditionError(absl::StrCat(
      "cannot run ", words[0],
      "; the self-test needs a whole installation, or TEMPER_RUNNER"));
}

}  // namespace temper
