// `prune: true`, and refits outside the lock, through the real scheduler.
#include "common/base/random.h"
#include "coordinator/schedule/campaign.h"
#include "coordinator/schedule/submission.h"
#include "tests/coordinator/bench.h"

namespace temper::coordinator {
namespace {

class PruningTest : public Bench {
 protected:
  // Opens a campaign, and scores 24 PRs. If `signs_hold`, each one's loss and
  // public score foretell its held-out score.
  void Learn(bool signs_hold, bool prune = true) {
    v1::Campaign campaign = WithoutBase();
    campaign.set_replicate_share(0);
    campaign.set_prune(prune);
    Open(campaign);
    for (int i = 0; i < 24; ++i) {
      const double shown = random_.Uniform();
      Propose();
      Complete(Trained(shown));
      Complete(Trained(signs_hold ? shown : random_.Uniform()));
    }
  }

  int Propose(const v1::Pr& pr = {}) {
    return Submit(
               absl::StrCat("{lr: 1, steps: ", 1 + random_.Below(100'000), "}"),
               pr)
        .value();
  }

  v1::Result Trained(double quality) {
    v1::Result result = Scored(0.2 + 0.6 * quality + 0.02 * random_.Normal());
    for (int step = 0; step < 12; ++step) {
      result.mutable_detail()->add_losses(2 - quality);
    }
    return result;
  }

  // Whether a new PR's held-out run is skipped after such a public run.
  bool IsSkipped(double quality, const v1::Pr& fields = {}) {
    const int pr = Propose(fields);
    Complete(Trained(quality));
    EXPECT_OK(ledger_->Tick());
    if (Shown(pr).state() == v1::PR_STATE_CANCELLED) return true;
    EXPECT_OK(Change(CancelPr, pr));
    return false;
  }

  // Reports a new PR's early loss. Returns its public run as it then is.
  v1::Run ReportLoss(double loss, int done = 40) {
    const int pr = Propose();
    const v1::AttemptId id = Grant("w");
    v1::Report report;
    report.mutable_progress()->set_stage("train");
    report.mutable_progress()->set_done(done);
    report.mutable_progress()->set_total(100);
    report.mutable_progress()->set_early_loss(loss);
    Report("w", id, report);
    EXPECT_OK(ledger_->Tick());
    v1::Run run = Shown(pr).runs(0);
    if (Report("w", id, report)) {
      EXPECT_OK(Change(CancelPr, pr));
    }
    return run;
  }

  Random random_{1};
};

TEST_F(PruningTest, AHopelessPublicScoreSkipsTheHeldOutRunButASampleGoesOn) {
  Learn(/*signs_hold=*/true);
  EXPECT_FALSE(IsSkipped(0.97));
  int skipped = 0;
  for (int i = 0; i < 50; ++i) skipped += IsSkipped(0.1) ? 1 : 0;
  EXPECT_THAT(skipped, testing::AllOf(testing::Ge(38), testing::Lt(50)));
  v1::Pr asked;
  asked.set_heldout_runs(1);
  for (int i = 0; i < 3; ++i) EXPECT_FALSE(IsSkipped(0.1, asked));
}

TEST_F(PruningTest, AHopelessCurveStopsTheRunWhichSaysWhyAndCanBeRetried) {
  Learn(/*signs_hold=*/true);
  EXPECT_EQ(ReportLoss(1.01).state(), v1::RUN_STATE_RUNNING);
  EXPECT_EQ(ReportLoss(1.9, /*done=*/95).state(), v1::RUN_STATE_RUNNING);
  v1::Run run = ReportLoss(1.9);
  if (run.state() == v1::RUN_STATE_RUNNING) run = ReportLoss(1.9);
  ASSERT_EQ(run.outcome().failure(), v1::FAILURE_PRUNED);
  EXPECT_THAT(
      run.outcome().reason(),
      testing::ContainsRegex("loss curve .* going by 24 PRs.*temper retry"));
  EXPECT_NEAR(run.expected_score(), 0.26, 0.05);

  Restart();
  ASSERT_OK(Change(RetryPr, run.pr()));
  for (int i = 0; i < 2; ++i) {
    ASSERT_OK(ledger_->Tick());
    Complete(Trained(0.1));
  }
  EXPECT_EQ(Shown(run.pr()).state(), v1::PR_STATE_SCORED);
}

TEST_F(PruningTest, SignsThatHaveMisledAreNotTrusted) {
  Learn(/*signs_hold=*/false);
  for (int i = 0; i < 3; ++i) {
    EXPECT_FALSE(IsSkipped(0.3));
    EXPECT_EQ(ReportLoss(1.7).state(), v1::RUN_STATE_RUNNING);
  }
}

TEST_F(PruningTest, NothingIsPrunedByDefault) {
  Learn(/*signs_hold=*/true, /*prune=*/false);
  for (int i = 0; i < 3; ++i) EXPECT_FALSE(IsSkipped(0.1));
}

class RefitTest : public Bench {};

TEST_F(RefitTest, OnlyARefitChangesTheRankingAndTheFinalWaitsForOne) {
  policy_.refit_apart = true;
  Restart();
  v1::Campaign campaign = WithoutBase();
  campaign.set_replicate_share(0);
  Open(campaign);
  const auto score = [&](double value) {
    ASSERT_OK(Submit(absl::StrCat("{steps: 1, lr: ", value, "}")));
    Complete(Scored(value));
    Complete(Scored(value));
  };
  score(0.4);
  EXPECT_EQ(BoardOf(v1::SPLIT_HELDOUT).total(), 0);
  ledger_->Refit();
  EXPECT_EQ(BoardOf(v1::SPLIT_HELDOUT).total(), 1);

  score(0.8);
  ASSERT_OK(ledger_->Update([](Decision& d) {
    CloseCampaign(d.state.campaigns().at("c"), d);
    return absl::OkStatus();
  }));
  ASSERT_OK(ledger_->Update([](Decision& d) {
    FinalPlan plan;
    AdvanceCampaign(d.state.campaigns().at("c"), plan, d);
    return absl::OkStatus();
  }));
  EXPECT_FALSE(CampaignNow().has_final());
  ASSERT_OK(ledger_->Tick());
  EXPECT_THAT(CampaignNow().final().heats(0).prs(), testing::ElementsAre(2, 1));
}

}  // namespace
}  // namespace temper::coordinator
