#include "common/run/runner_process.h"
#include "common/spec/campaign_file.h"
#include "coordinator/schedule/submission.h"
#include "tests/coordinator/bench.h"

namespace temper::coordinator {
namespace {

using ScheduleTest = Bench;
using testing::HasSubstr;

constexpr const char* kFirst = "{lr: 1, steps: 1}";
constexpr const char* kSecond = "{lr: 1, steps: 2}";

v1::Report Ending(const v1::Result& result) {
  v1::Report report;
  *report.mutable_result() = result;
  return report;
}

v1::Report Logging(int offset, const char* text) {
  v1::Report report;
  report.set_log_offset(offset);
  report.set_log(text);
  return report;
}

TEST_F(ScheduleTest, TheBaseModelIsMeasuredFirstAndOnceASplit) {
  Open(spec::DefaultCampaign());
  ASSERT_OK(Submit(kFirst));
  const v1::AttemptId base = Grant("a");
  EXPECT_EQ(RunOf(base.run()).pr(), 0);
  EXPECT_EQ(RunOf(Complete(Scored(0.2))).pr(), 0);
  EXPECT_EQ(Grant("b").run(), 0);
  EXPECT_THAT(Shown(1).runs(0).waiting_for(), HasSubstr("base model"));
  Report("a", base, Ending(Scored(0.2)));
  ASSERT_OK(Submit(kSecond));
  for (const int pr : {1, 1, 2, 2}) {
    EXPECT_EQ(RunOf(Complete(Scored(0.5))).pr(), pr);
  }
  EXPECT_EQ(Grant("b").run(), 0);
}

TEST_F(ScheduleTest, AScoredPublicRunSpawnsOneHeldOutRun) {
  OpenGame();
  ASSERT_OK(Submit(kFirst));
  const v1::AttemptId id = Grant("a");
  Report("a", id, Ending(Scored(0.5)));
  Report("a", id, Ending(Scored(0.9)));  // Its acknowledgement was lost.
  Restart();
  ASSERT_EQ(Shown(1).runs_size(), 2);
  EXPECT_EQ(Shown(1).runs(0).outcome().score(), 0.5);
  EXPECT_EQ(Shown(1).runs(1).split(), v1::SPLIT_HELDOUT);
  EXPECT_EQ(Shown(1).state(), v1::PR_STATE_QUEUED);
}

TEST_F(ScheduleTest, ADuplicatePointsToItsPrEvenAfterTheDeadline) {
  v1::Campaign campaign = spec::DefaultCampaign();
  *campaign.mutable_deadline() = ToTimestamp(clock_.Now() + absl::Hours(1));
  Open(campaign);
  EXPECT_EQ(Submit(kFirst).value(), 1);
  Restart();
  clock_.Advance(absl::Hours(1));
  EXPECT_EQ(Submit("{steps: 1.0, lr: 1e0, title: other}").value(), 1);
  EXPECT_THAT(Submit(kSecond).status().message(), HasSubstr("deadline"));
}

TEST_F(ScheduleTest, ASilentWorkerLosesItsRunAtTheEndOfItsLease) {
  OpenGame();
  ASSERT_OK(Submit(kFirst));
  const v1::AttemptId first = Grant("a");
  clock_.Advance(kLease - absl::Milliseconds(1));
  EXPECT_EQ(Grant("b").run(), 0);
  clock_.Advance(absl::Milliseconds(1));
  const v1::AttemptId second = Grant("b");
  EXPECT_EQ(second.run(), first.run());
  EXPECT_FALSE(Report("a", first));
  EXPECT_FALSE(Report("a", first, Ending(Scored(0.9))));
  Report("b", second, Ending(Scored(0.5)));
  EXPECT_EQ(RunOf(first.run()).outcome().score(), 0.5);
}

TEST_F(ScheduleTest, AnOverdueAttemptComesBackIfNoOneTookOver) {
  OpenGame();
  ASSERT_OK(Submit(kFirst));
  const v1::AttemptId id = Grant("a");
  for (int pause = 0; pause < 2 * kMaxLostAttempts; ++pause) {
    clock_.Advance(2 * kLease);
    EXPECT_TRUE(Report("a", id));
    EXPECT_EQ(Grant("b").run(), 0);
  }
}

TEST_F(ScheduleTest, LeasesLogsAndEventsSurviveALongOutage) {
  OpenGame();
  ASSERT_OK(Submit(kFirst));
  const v1::AttemptId id = Grant("a");
  Report("a", id, Logging(0, "one "));
  const int64_t cursor = ledger_->cursor();
  clock_.Advance(10 * kLease);
  Restart();
  EXPECT_EQ(ledger_->cursor(), cursor);
  EXPECT_EQ(Grant("b").run(), 0);
  EXPECT_TRUE(Report("a", id, Logging(0, "one two ")));
  clock_.Advance(kLease);
  Report("b", Grant("b"), Logging(0, "again"));
  EXPECT_EQ(ledger_->store().ReadLog(id.run(), 0, 100).value(),
            "one two again");
  EXPECT_EQ(ledger_->store().ReadLog(id.run(), 6, 100).value(), "o again");
  const auto events = ledger_->store().Events(0, 1000).value();
  ASSERT_EQ(std::ssize(events), ledger_->cursor());
  EXPECT_EQ(events.back().kind(), v1::EVENT_KIND_RUN_STARTED);
}

TEST_F(ScheduleTest, ADivergedRunIsFinal) {
  OpenGame();
  ASSERT_OK(Submit(kFirst));
  Complete(run::FailedResult(v1::FAILURE_DIVERGED, "the loss is nan"));
  EXPECT_EQ(Shown(1).state(), v1::PR_STATE_FAILED);
  EXPECT_THAT(Change(RetryPr, 1).message(), HasSubstr("would again"));
  EXPECT_EQ(Grant("a").run(), 0);
}

TEST_F(ScheduleTest, TheFleetsFaultIsRetriedThenParkedUntilAsked) {
  OpenGame();
  ASSERT_OK(Submit(kFirst));
  v1::Result other_scorer = Scored(0.9);
  other_scorer.mutable_outcome()->set_scorer_version(99);
  Complete(other_scorer);
  for (int i = 1; i < kMaxLostAttempts; ++i) {
    EXPECT_EQ(Shown(1).state(), v1::PR_STATE_QUEUED);
    Complete(run::FailedResult(v1::FAILURE_INFRASTRUCTURE, "disk full"));
  }
  EXPECT_EQ(Shown(1).runs(0).outcome().reason(), "disk full");
  EXPECT_TRUE(BoardOf(v1::SPLIT_PUBLIC).rows().empty());
  ASSERT_OK(Change(RetryPr, 1));
  Complete(Scored(0.5));
  EXPECT_EQ(BoardOf(v1::SPLIT_PUBLIC).rows(0).score(), 0.5);
}

TEST_F(ScheduleTest, ARunThatOneWorkerLostGoesToAnother) {
  OpenGame();
  EXPECT_EQ(Grant("other").run(), 0);
  ASSERT_OK(Submit(kFirst));
  const int run =
      Complete(run::FailedResult(v1::FAILURE_INFRASTRUCTURE, "no model"));
  EXPECT_EQ(Grant("w").run(), 0);
  EXPECT_EQ(Grant("other").run(), run);
}

TEST_F(ScheduleTest, WithoutABaselineAPrFailsWithThatReasonAndCanBeRetried) {
  Open(spec::DefaultCampaign());
  ASSERT_OK(Submit(kFirst));
  Complete(run::FailedResult(v1::FAILURE_REFUSED, "too long"));
  Complete(Scored(0.25));
  EXPECT_EQ(Shown(1).runs(0).outcome().failure(), v1::FAILURE_NO_BASELINE);
  EXPECT_THAT(Shown(1).runs(0).outcome().reason(), HasSubstr("too long"));
  ASSERT_OK(Change(RetryPr, 1));
  for (const int pr : {0, 1, 1}) {
    EXPECT_EQ(RunOf(Complete(Scored(0.5))).pr(), pr);
  }
  EXPECT_EQ(Shown(1).state(), v1::PR_STATE_SCORED);
}

TEST_F(ScheduleTest, ACancelledRunStaysCancelled) {
  OpenGame();
  ASSERT_OK(Submit(kFirst));
  ASSERT_OK(Submit(kSecond));
  const v1::AttemptId id = Grant("a");
  ASSERT_OK(Change(CancelPr, 1));
  ASSERT_OK(Change(CancelPr, 2));
  Restart();
  EXPECT_FALSE(Report("a", id, Ending(Scored(0.5))));
  EXPECT_EQ(Grant("a").run(), 0);
  EXPECT_EQ(Shown(1).state(), v1::PR_STATE_CANCELLED);
  ASSERT_OK(Change(RetryPr, 1));
  EXPECT_FALSE(Report("a", id));
  Complete(Scored(0.5));
  Complete(Scored(0.5));
  EXPECT_THAT(Change(CancelPr, 1).message(), HasSubstr("already ended"));
}

}  // namespace
}  // namespace temper::coordinator
