// Quotas and deadlines count running work, and no one author holds the fleet.
#include "common/run/runner_process.h"
#include "coordinator/schedule/campaign.h"
#include "coordinator/schedule/forecast.h"
#include "coordinator/schedule/placement.h"
#include "coordinator/schedule/submission.h"
#include "tests/coordinator/bench.h"

namespace temper::coordinator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kEndless = "{lr: 1, steps: 1000000}";

class LimitsTest : public Bench {
 protected:
  void OpenWith(double quota_hours, absl::Duration deadline) {
    v1::Campaign campaign = WithoutBase();
    campaign.set_replicate_share(0);
    campaign.set_sealed_runs(3);
    campaign.set_quota_hours(quota_hours);
    if (deadline != absl::InfiniteDuration()) {
      *campaign.mutable_deadline() = ToTimestamp(clock_.Now() + deadline);
    }
    Open(campaign);
  }

  // One worker does a step a second.
  void Pass(int seconds) {
    for (int second = 0; second < seconds; ++second) {
      if (running_.run() == 0) {
        running_ = Grant("w");
        done_ = 0;
      }
      clock_.Advance(absl::Seconds(1));
      if (running_.run() != 0 && !Report("w", running_, NextReport())) {
        running_.Clear();
      }
      if (running_.run() != 0) Grant("w");
      ASSERT_OK(ledger_->Tick());
    }
  }

  v1::Report NextReport() {
    const int pr = RunOf(running_.run()).pr();
    const int steps = Shown(pr).recipe().steps();
    v1::Report report;
    report.set_seconds(++done_);
    report.mutable_progress()->set_stage("train");
    report.mutable_progress()->set_done(done_);
    report.mutable_progress()->set_total(steps);
    if (done_ == steps) *report.mutable_result() = Scored(pr / 10.0);
    return report;
  }

  double UsedBy(const std::string& author) const {
    return ledger_->Read(
        [&](const State& state) { return UsedSeconds(state, "c", &author); });
  }

  static v1::Result Stalled(const v1::Run& /*run*/) {
    v1::Result result =
        run::FailedResult(v1::FAILURE_INFRASTRUCTURE, "no progress");
    result.mutable_outcome()->set_stalled(true);
    return result;
  }

  v1::AttemptId running_;
  int done_ = 0;
};

TEST_F(LimitsTest, ARunningRunCountsAgainstTheQuotaAndIsStoppedAtIt) {
  OpenWith(0.01, absl::InfiniteDuration());
  ASSERT_OK(Submit(kEndless, By("a")));
  Pass(20);
  EXPECT_EQ(UsedBy("a"), 20);
  EXPECT_THAT(Submit("{lr: 1, steps: 2}", By("a")).status().message(),
              HasSubstr("a has used 20 s"));
  Pass(20);
  EXPECT_EQ(RunOf(1).outcome().failure(), v1::FAILURE_OVER_QUOTA);
  EXPECT_EQ(UsedBy("a"), 36);
  EXPECT_TRUE(absl::IsResourceExhausted(Change(RetryPr, 1)));
}

TEST_F(LimitsTest, ARunThatIsNearlyDoneAtTheQuotaIsStillScored) {
  OpenWith(0.01, absl::InfiniteDuration());
  ASSERT_OK(Submit("{lr: 1, steps: 40}", By("a")));
  Pass(80);
  EXPECT_EQ(Shown(1).state(), v1::PR_STATE_SCORED);
}

TEST_F(LimitsTest, TheQueuesWaitsUseARunsOwnProgress) {
  OpenWith(0, absl::InfiniteDuration());
  ASSERT_OK(Submit("{lr: 1, steps: 1000}", By("a")));
  ASSERT_OK(Submit("{lr: 1, steps: 2}", By("b")));
  Pass(100);
  const auto waits = ledger_->Read([&](const State& state) {
    return WaitsOf(state, QueueOrder(state, clock_.Now(), 1), clock_.Now());
  });
  // The rest of its public run, and its held-out run.
  EXPECT_NEAR(waits.at(0).value(), 900 + 1000, 30);
}

TEST_F(LimitsTest, AnEndlessRecipeIsStoppedAndTheFinalEndsInTime) {
  OpenWith(0.01, absl::Seconds(70));
  ASSERT_OK(Submit(kEndless, By("a")));
  ASSERT_OK(Submit("{lr: 1, steps: 3}", By("b")));
  Pass(70);
  EXPECT_EQ(RunOf(1).outcome().failure(), v1::FAILURE_DEADLINE);
  EXPECT_THAT(RunOf(1).outcome().reason(), HasSubstr("miss the deadline"));
  ASSERT_TRUE(CampaignNow().final().has_end_time());
  EXPECT_THAT(CampaignNow().final().heats(0).prs(), ElementsAre(2));
}

TEST_F(LimitsTest, ALeaderTooSlowForTheFinalDoesNotMakeItLate) {
  OpenWith(0, absl::Seconds(200));
  ASSERT_OK(Submit("{lr: 1, steps: 3}", By("a")));
  ASSERT_OK(Submit("{lr: 1, steps: 50}", By("b")));
  Pass(200);
  ASSERT_TRUE(CampaignNow().final().has_end_time());
  EXPECT_THAT(CampaignNow().final().heats(0).prs(), ElementsAre(1));
  EXPECT_THAT(Shown(2).post_hoc_reason(), HasSubstr("the final needed"));
}

TEST_F(LimitsTest, AnEndlessPostHocRunGivesWayToTheFinal) {
  OpenWith(0, absl::Seconds(100));
  ASSERT_OK(Submit("{lr: 1, steps: 3}", By("a")));
  ASSERT_OK(Submit("{lr: 1, steps: 4}", By("a")));
  Pass(20);
  v1::Pr late = By("b");
  late.set_post_hoc(true);
  ASSERT_TRUE(Shown(Submit(kEndless, late).value()).post_hoc());
  Pass(80);
  EXPECT_TRUE(CampaignNow().final().has_end_time());
  EXPECT_GT(Shown(3).runs(0).attempt().number(), 1);
  EXPECT_EQ(Shown(3).runs(0).lost_attempts(), 0);
}

TEST_F(LimitsTest, RecipesThatAlwaysStallPayAndQuarantineNoWorker) {
  OpenWith(0, absl::InfiniteDuration());
  for (int steps = 1; steps <= 3; ++steps) {
    ASSERT_OK(Submit(absl::StrCat("{lr: 1, steps: ", steps, "}"), By("a")));
  }
  for (int attempt = 0; attempt < 9; ++attempt) {
    ASSERT_NE(Work(Stalled, 10).id(), 0) << attempt;
  }
  for (int pr = 1; pr <= 3; ++pr) {
    EXPECT_EQ(Shown(pr).runs(0).outcome().failure(), v1::FAILURE_STALLED);
  }
  EXPECT_EQ(UsedBy("a"), 90);
}

TEST_F(LimitsTest, OneStallOfARecipeThatThenTrainsIsFree) {
  OpenWith(0, absl::InfiniteDuration());
  ASSERT_OK(Submit("{lr: 1, steps: 2}", By("a")));
  Work(Stalled, 100);
  Pass(4);
  EXPECT_EQ(Shown(1).state(), v1::PR_STATE_SCORED);
  EXPECT_EQ(UsedBy("a"), 4);
}

TEST_F(LimitsTest, OneAuthorsCrashesKeepAWorkerFromThatAuthorAlone) {
  OpenWith(0, absl::InfiniteDuration());
  policy_.backoff = absl::Seconds(5);
  Restart();
  for (int steps = 1; steps <= 4; ++steps) {
    ASSERT_OK(Submit(absl::StrCat("{lr: 1, steps: ", steps, "}"), By("a")));
  }
  for (int pr = 1; pr <= 3; ++pr) {
    Complete(run::FailedResult(v1::FAILURE_INFRASTRUCTURE, "crashed"));
  }
  ASSERT_EQ(Grant("w").run(), 0);
  ASSERT_OK(Submit("{lr: 1, steps: 5}", By("b")));
  EXPECT_EQ(RunOf(Grant("w").run()).pr(), 5);
}

TEST_F(LimitsTest, AStepOfTheCoordinatorsClockEndsNoLeaseAndChargesNoOne) {
  OpenWith(0.1, absl::InfiniteDuration());
  ASSERT_OK(Submit("{lr: 1, steps: 30}", By("a")));
  for (const int hours : {1, -2}) {
    Pass(10);
    clock_.Step(absl::Hours(hours));
    ASSERT_OK(ledger_->Tick());
    EXPECT_EQ(RunOf(1).state(), v1::RUN_STATE_RUNNING);
  }
  EXPECT_EQ(UsedBy("a"), 20);
  clock_.Advance(kLease);
  ASSERT_OK(ledger_->Tick());
  EXPECT_EQ(RunOf(1).lost_attempts(), 1);
}

}  // namespace
}  // namespace temper::coordinator
