// `temper selftest`, which hands over to the runner.
#include <unistd.h>

#include <string>
#include <vector>

#include "client/commands/command.h"
#include "common/base/home.h"
#include "common/run/selftest_flags.h"

namespace temper::client {
namespace {

struct SelfTestCommandFlags : CommandFlags {
  void AddTo(CLI::App& app) override { run::AddSelfTestFlags(app, passed); }

  run::SelfTestFlags passed;
};

absl::Status SelfTest(const SelfTestCommandFlags& flags) {
  const run::SelfTestFlags& passed = flags.passed;
  std::vector<std::string> words = {RunnerProgram(), "selftest"};
  if (flags.json) words.emplace_back("--json");
  for (const std::string& name : passed.only) words.push_back("--only=" + name);
  if (!passed.out.empty()) words.push_back("--out=" + passed.out);
  if (!passed.shape.empty()) words.push_back("--shape=" + passed.shape);
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  execv(argv[0], argv.data());
  return absl::FailedPreconditionError(absl::StrCat(
      "cannot run ", words[0],
      "; the self-test needs a whole installation, or TEMPER_RUNNER"));
}

const Command kSelftestCommand(
    {"selftest", "Check this machine's GPU, or its CPU, against known results",
     "selftest --out selftest.json", Topic::kFleet},
    SelfTest);

}  // namespace
}  // namespace temper::client
