// Who goes next, and what a campaign agrees to take on.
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

v1::Result Half(const v1::Run& /*run*/) { return Scored(0.5); }
v1::Result Crash(const v1::Run& /*run*/) {
  return run::FailedResult(v1::FAILURE_INFRASTRUCTURE, "crashed");
}

class SharingTest : public Bench {
 protected:
  absl::StatusOr<int> Add(const v1::Pr& pr) {
    return Submit(absl::StrCat("{lr: ", ++recipes_, "e-3, steps: 10}"), pr);
  }

  // The PRs in the order in which they start. Author "slow" takes three times
  // as long.
  std::vector<int> Order() {
    std::vector<int> prs;
    for (v1::AttemptId id = Grant("w"); id.run() != 0; id = Grant("w")) {
      const v1::Run run = RunOf(id.run());
      if (run.split() == v1::SPLIT_PUBLIC) prs.push_back(run.pr());
      v1::Report report;
      *report.mutable_result() = Scored(0.5);
      report.mutable_result()->mutable_outcome()->set_seconds(
          Shown(run.pr()).author() == "slow" ? 35 : 10);
      Report("w", id, report);
    }
    return prs;
  }

  int recipes_ = 0;
};

TEST_F(SharingTest, AuthorsShareComputeNotTurns) {
  Open(WithoutBase());
  for (int i = 0; i < 3; ++i) ASSERT_OK(Add(By("slow")));
  for (int i = 0; i < 5; ++i) ASSERT_OK(Add(By("quick")));
  Restart();
  EXPECT_THAT(Order(), ElementsAre(1, 4, 5, 6, 7, 2, 8, 3));
}

TEST_F(SharingTest, PriorityGoesFirstAndAPausedCampaignWaits) {
  Open(WithoutBase());
  Open(WithoutBase(), "other");
  v1::Pr elsewhere = By("b");
  elsewhere.set_campaign("other");
  for (const v1::Pr& pr : {By("a"), By("a"), elsewhere, By("a")}) {
    ASSERT_OK(Add(pr));
  }
  const auto pause = [&](bool paused) {
    return ledger_->Update([&](Decision& d) {
      PauseCampaign(d.state.campaigns().at("c"), paused, d);
      return PrioritizePr(d.state.prs().at(paused ? 4 : 1), paused ? 5 : -5, d);
    });
  };
  ASSERT_OK(pause(true));
  EXPECT_THAT(Order(), ElementsAre(3));
  EXPECT_THAT(Shown(1).runs(0).waiting_for(), HasSubstr("resumed"));
  ASSERT_OK(pause(false));
  EXPECT_THAT(Order(), ElementsAre(4, 2, 1));
}

TEST_F(SharingTest, QuotasCountEachAuthorsOwnUseAndNotTheFleetsFaults) {
  v1::Campaign campaign = WithoutBase();
  campaign.set_quota_prs(1);
  campaign.set_quota_hours(0.5);
  Open(campaign);
  ASSERT_OK(Add(By("a")));
  EXPECT_THAT(Add(By("a")).status().message(),
              HasSubstr("a has 1 unfinished PR"));
  Work(Crash, 3600);
  for (int run = 0; run < 2; ++run) Work(Half, 400);
  ASSERT_OK(Add(By("a")));
  for (int run = 0; run < 2; ++run) Work(Half, 400);
  Restart();
  EXPECT_THAT(Add(By("a")).status().message(), HasSubstr("a has used 27 min"));
  EXPECT_OK(Add(By("b")));
}

TEST_F(SharingTest, ACrashedRunWaitsLongerEachTime) {
  policy_.backoff = absl::Seconds(5);
  Restart();
  Open(WithoutBase());
  ASSERT_OK(Add({}));
  for (const int seconds : {5, 20}) {
    ASSERT_EQ(Work(Crash).pr(), 1);
    clock_.Advance(absl::Seconds(seconds - 1));
    EXPECT_EQ(Grant("w").run(), 0);
    EXPECT_THAT(Shown(1).runs(0).waiting_for(), HasSubstr("a pause"));
    clock_.Advance(absl::Seconds(1));
  }
  EXPECT_EQ(Work(Half).state(), v1::RUN_STATE_SCORED);
}

TEST_F(SharingTest, QuarantineEndsWithOneGoodRunAndGrowsWithoutOne) {
  policy_.backoff = absl::Seconds(5);
  Restart();
  Open(WithoutBase());
  for (int i = 0; i < 9; ++i) ASSERT_OK(Add({}));
  for (int i = 0; i < 3; ++i) ASSERT_NE(Work(Crash).id(), 0);
  for (const int minutes : {1, 2}) {
    clock_.Advance(absl::Minutes(minutes) - absl::Seconds(1));
    EXPECT_EQ(Grant("w").run(), 0);
    EXPECT_THAT(Shown(9).runs(0).waiting_for(), HasSubstr("w is quarantined"));
    clock_.Advance(absl::Seconds(1));
    ASSERT_NE(Work(minutes == 1 ? Crash : Half).id(), 0);
  }
  EXPECT_EQ(Order().size(), 8U);
}

TEST_F(SharingTest, TheTimeLimitIsTheRecipesFaultOnlyInItsPublicRun) {
  Open(WithoutBase());
  const v1::Result late = run::FailedResult(v1::FAILURE_TIME_LIMIT, "late");
  ASSERT_OK(Add({}));
  Complete(late);
  EXPECT_THAT(Change(RetryPr, 1).message(), HasSubstr("would again"));
  ASSERT_OK(Add({}));
  Complete(Scored(0.5));
  Complete(late);
  EXPECT_EQ(Shown(2).state(), v1::PR_STATE_QUEUED);
}

TEST_F(SharingTest, TheQueueSaysAboutHowLongEachRunWaits) {
  Open(WithoutBase());
  for (const int steps : {100, 300}) {
    ASSERT_OK(Submit(absl::StrCat("{lr: 1, steps: ", steps, "}")));
    for (int run = 0; run < 2; ++run) Work(Half, 20 + steps);
  }
  for (const int steps : {1000, 200, 201}) {
    ASSERT_OK(Submit(absl::StrCat("{lr: 1, steps: ", steps, "}")));
  }
  const auto waits = ledger_->Read([&](const State& state) {
    return WaitsOf(state, QueueOrder(state, clock_.Now(), 10), clock_.Now());
  });
  const double expected[] = {0, 2 * 1020, 2 * 1020 + 2 * 220};
  for (int i = 0; i < 3; ++i) EXPECT_NEAR(waits.at(i).value(), expected[i], 1);
}

TEST_F(SharingTest,
       NearTheDeadlineOnlyWhatCanFinishIsTakenAndTheFinalEndsInTime) {
  v1::Campaign campaign = WithoutBase();
  const absl::Time deadline = clock_.Now() + absl::Hours(2);
  *campaign.mutable_deadline() = ToTimestamp(deadline);
  Open(campaign);
  absl::Status refusal;
  for (int minute = 0; minute < 200 && !CampaignNow().final().has_end_time();
       ++minute) {
    // Twice as many come as the one worker can do.
    if (refusal.ok()) refusal = Add({}).status();
    ASSERT_OK(ledger_->Tick());
    if (Work([](const v1::Run& run) { return Scored(run.id() % 7 / 10.0); }, 60)
            .id() == 0) {
      clock_.Advance(absl::Seconds(20));
    }
  }
  EXPECT_THAT(refusal.message(), HasSubstr("cannot finish in time"));
  ASSERT_TRUE(CampaignNow().final().has_end_time());
  EXPECT_LT(ToTime(CampaignNow().final().end_time()), deadline);
  EXPECT_GT(recipes_, 20);
  for (int pr = 1; pr < recipes_; ++pr) {
    EXPECT_LT(ToTime(Shown(pr).runs(1).end_time()),
              ToTime(CampaignNow().final().start_time()) + absl::Seconds(1))
        << pr;
  }
  clock_.Advance(absl::Hours(2));
  v1::Pr late;
  EXPECT_THAT(Add(late).status().message(), HasSubstr("--post-hoc"));
  late.set_post_hoc(true);
  EXPECT_TRUE(Shown(Add(late).value()).post_hoc());
}

TEST_F(SharingTest, AMomentWithFewWorkersDoesNotCloseACampaign) {
  v1::Campaign campaign = WithoutBase();
  campaign.set_replicate_share(0);
  *campaign.mutable_deadline() = ToTimestamp(clock_.Now() + absl::Hours(5));
  Open(campaign);
  ASSERT_OK(Add({}));
  for (int run = 0; run < 2; ++run) Work(Half, 3000);
  for (int worker = 0; worker < 8; ++worker) Grant(absl::StrCat("w", worker));
  ASSERT_OK(ledger_->Tick());
  for (const bool for_long : {false, true}) {
    clock_.Advance(absl::Minutes(6));
    Grant("w0");
    ASSERT_OK(ledger_->Tick());
    EXPECT_EQ(CampaignNow().closed(), for_long);
  }
}

}  // namespace
}  // namespace temper::coordinator
