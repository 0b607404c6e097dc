#include "common/run/runner_process.h"

#include "tests/support/testing.h"

namespace temper::run {
namespace {

// Runs `script` as the runner. Its $2 is the run's folder.
v1::Outcome OutcomeOf(const std::string& script) {
  const TempFolder folder;
  const Path program = folder.Write("runner", "#!/bin/sh\n" + script);
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  return RunnerProcess::Start({.program = program, .folder = folder.path()}, {})
      ->Wait(absl::Minutes(1))
      ->outcome();
}

TEST(RunnerProcessTest, OnlyACleanExitWithAResultIsScored) {
  const std::string write =
      "echo '{\"outcome\": {\"score\": 0.5}}' > $2/result.json\n";
  EXPECT_EQ(OutcomeOf(write).score(), 0.5);
  for (const std::string& script :
       {std::string("exit 0"), write + "exit 3", write + "kill -TERM $$"}) {
    const v1::Outcome outcome = OutcomeOf(script);
    EXPECT_FALSE(outcome.has_score()) << script;
    EXPECT_EQ(outcome.failure(), v1::FAILURE_INFRASTRUCTURE) << script;
  }
}

}  // namespace
}  // namespace temper::run
