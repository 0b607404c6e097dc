// A real runner on two ranks, under the supervisor that the daemon uses.
#include "common/base/home.h"
#include "common/run/runner_process.h"
#include "common/spec/recipe_file.h"
#include "tests/support/fleet.h"

namespace temper {
namespace {

using testing::HasSubstr;

class SupervisionTest : public testing::Test {
 protected:
  run::RunnerProcess Start(LineFault fault, double stall_seconds = 60) {
    v1::Job job;
    job.set_split(v1::SPLIT_PUBLIC);
    *job.mutable_campaign()->mutable_task() = LineTaskSpec();
    *job.mutable_recipe() =
        spec::ParseRecipe(FileOf("{lr: 0.1, steps: 20}"),
                          {absl::StrCat("options.fault=", fault)},
                          job.campaign())
            .value();
    return run::RunnerProcess::Start(
               {.program = SiblingProgram("temper-line-runner"),
                .folder = folder_.path(),
                .ranks = 2,
                .checkpoints = checkpoints_.path(),
                .checkpoint_seconds = 0,
                .stall_seconds = stall_seconds,
                .clock = &clock_},
               job)
        .value();
  }

  // Lets the supervisor see the runner at that point, and then the time pass.
  void PauseAt(run::RunnerProcess& runner, const std::string& stage, int done,
               absl::Duration pause) {
    ASSERT_TRUE(Eventually([&] {
      return runner.progress().stage() == stage &&
             runner.progress().done() == done;
    }));
    ASSERT_FALSE(runner.Wait({}));
    clock_.Advance(pause);
  }

  v1::Outcome End(run::RunnerProcess& runner) {
    std::optional<v1::Result> result;
    EXPECT_TRUE(
        Eventually([&] { return (result = runner.Wait({})).has_value(); }));
    EXPECT_TRUE(
        Eventually([&] { return ProcessesIn(folder_.path()).empty(); }));
    return result.value().outcome();
  }

  TempFolder folder_;
  TempFolder checkpoints_;
  FakeClock clock_;
};

TEST_F(SupervisionTest, AStalledRankIsKilledWithTheStepNamed) {
  run::RunnerProcess runner = Start(LineFault::kSecondRankStalls);
  PauseAt(runner, "train", 4, absl::Seconds(61));
  EXPECT_EQ(End(runner).reason(), "killed after 1m without progress in step 5");
  EXPECT_EQ(ListFolder(checkpoints_.path()).size(), 1U);
}

TEST_F(SupervisionTest, ARankThatDiesOrHangsIsNamedAndIsTheFleetsFault) {
  const std::pair<LineFault, const char*> cases[] = {
      {LineFault::kSecondRankIsKilled, "rank 1 of 2 was ended by signal 9"},
      {LineFault::kSecondRankStalls,
       "rank 1 of 2 hung: the others have waited for it for 2s"},
      {LineFault::kSecondRankIsStopped,
       "rank 1 of 2 hung: a signal has kept it stopped for 2s"},
      {LineFault::kSecondRankThrowsOnAThread,
       "NCCL error: the link went down"}};
  for (const auto& [fault, reason] : cases) {
    run::RunnerProcess runner = Start(fault, /*stall_seconds=*/2);
    const v1::Outcome outcome = End(runner);
    EXPECT_EQ(outcome.failure(), v1::FAILURE_INFRASTRUCTURE);
    EXPECT_THAT(outcome.reason(), testing::StartsWith(reason));
  }
}

TEST_F(SupervisionTest, RanksWaitForASaveHoweverLongItTakes) {
  run::RunnerProcess runner = Start(LineFault::kSlowSave, /*stall_seconds=*/1);
  PauseAt(runner, "save", 0, absl::ZeroDuration());
  ASSERT_FALSE(runner.Wait(absl::Seconds(3)));
  folder_.Write("go-on", "");
  EXPECT_TRUE(End(runner).has_score());
}

TEST_F(SupervisionTest, RanksStartWithAsManyVariablesAsASlurmJobHas) {
  const auto name = [](int i) { return absl::StrCat("SLURM_TEST_", i); };
  for (int i = 0; i < 300; ++i) setenv(name(i).c_str(), "value", 1);
  run::RunnerProcess runner = Start(LineFault::kNone);
  for (int i = 0; i < 300; ++i) unsetenv(name(i).c_str());
  EXPECT_TRUE(End(runner).has_score());
}

TEST_F(SupervisionTest, ASlowSaveSurvives) {
  run::RunnerProcess runner = Start(LineFault::kSlowSave);
  PauseAt(runner, "save", 0, absl::Minutes(5));
  ASSERT_FALSE(runner.Wait({}));
  folder_.Write("go-on", "");
  EXPECT_TRUE(End(runner).has_score());
  EXPECT_TRUE(ListFolder(checkpoints_.path()).empty());
}

TEST_F(SupervisionTest, ASaveThatThrowsEndsEveryRankAndTheNextAttemptResumes) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    run::RunnerProcess runner = Start(LineFault::kSaveThrows);
    EXPECT_EQ(End(runner).reason(), "the save threw");
    EXPECT_THAT(run::ReadRunLog(folder_.path(), 0, 1 << 20),
                testing::Conditional(attempt > 0, HasSubstr("resume 19/20"),
                                     testing::Not(HasSubstr("resume"))));
  }
}

TEST_F(SupervisionTest, OutOfMemoryHalvesTheMicroBatchAndGoesOn) {
  run::RunnerProcess runner = Start(LineFault::kNeedsTwoHalvings);
  EXPECT_TRUE(End(runner).has_score());
  EXPECT_THAT(run::ReadRunLog(folder_.path(), 0, 1 << 20),
              HasSubstr("resume 4/20"));
}

}  // namespace
}  // namespace temper
