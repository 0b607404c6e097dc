// Replicates, the estimate and the final, through the real scheduler.
#include "common/api/conclusion.h"
#include "common/base/random.h"
#include "common/run/runner_process.h"
#include "coordinator/ranking/replication.h"
#include "coordinator/ranking/verdict.h"
#include "coordinator/schedule/campaign.h"
#include "coordinator/schedule/replicates.h"
#include "coordinator/schedule/submission.h"
#include "tests/coordinator/bench.h"

namespace temper::coordinator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(ReplicationTest, ABudgetOf73GoesInShrinkingRounds) {
  Random random(1);
  Contest contest({});
  const auto run = [&](int pr) {
    contest.AddScore(pr, contest.EntryOf(pr).runs++, 0.1 * random.Normal());
  };
  for (int pr = 1; pr <= 176; ++pr) run(pr);
  EXPECT_NEAR(Budget::Earned(0.2, 2 * 176, 15).runs, 73, 1e-6);
  // While PRs still arrive, 60% of the budget is planned with.
  Budget budget{.runs = 73 / 0.6 + 1e-6};
  std::vector<int> rounds;
  for (auto round = PlanRound(contest, budget); !round.empty();
       round = PlanRound(contest, budget)) {
    std::ranges::for_each(round, run);
    budget.spent += rounds.emplace_back(round.size());
  }
  EXPECT_EQ(rounds.at(0), 30);
  EXPECT_NEAR(rounds.at(1), 18, 2);
  EXPECT_NEAR(budget.spent, 72, 1);
}

// Twenty recipes are lucky in their first run, and the best is not.
TEST(ReplicationTest, TheLastRoundsComeBackToARecipeThatWasPassedOver) {
  Random random(1);
  Contest contest({});
  const auto run = [&](int pr) {
    const int topology = contest.EntryOf(pr).runs++;
    const double first = pr <= 20 ? 0.2 : pr == 21 ? 0.19 : -0.1;
    contest.AddScore(
        pr, topology,
        (topology == 0 ? first
         : pr == 21    ? 0.3
                       : 0) +
            (topology == 0 ? -0.0001 * pr : 0.08 * random.Normal()));
  };
  for (int pr = 1; pr <= 60; ++pr) run(pr);
  Budget budget{.runs = 60, .closing = true};
  EXPECT_THAT(PlanRound(contest, budget), testing::SizeIs(12));
  for (auto round = PlanRound(contest, budget); !round.empty();
       round = PlanRound(contest, budget)) {
    std::ranges::for_each(round, run);
    budget.spent += round.size();
  }
  EXPECT_LE(budget.spent, 60);
  EXPECT_THAT(Finalists(contest, 1), ElementsAre(21));
}

TEST(VerdictTest, OnlyOneThatBeatsEveryOtherWins) {
  const SealedScores high = {1, {0.70, 0.51, 0.90}};
  const SealedScores near = {2, {0.72, 0.48, 0.90}};
  const SealedScores low = {3, {0.60, 0.40, 0.81}};
  EXPECT_EQ(Judge({high, low}, false).winner(), 1);
  EXPECT_FALSE(Judge({high, low}, false).selected());
  EXPECT_TRUE(Judge({high, low}, true).selected());
  EXPECT_EQ(Judge({high, high}, false).winner(), 0);
  const v1::Verdict tie = Judge({high, near, low}, false);
  EXPECT_EQ(tie.winner(), 0);
  EXPECT_TRUE(!tie.finalists(1).beaten() && tie.finalists(2).beaten());
}

class RankingTest : public Bench {
 protected:
  // A PR whose true score is `score`.
  int Add(double score) {
    const int pr =
        Submit(absl::StrCat("{lr: 1, steps: ", truths_.size() + 1, "}"))
            .value();
    truths_[pr] = score;
    return pr;
  }

  // Does one run, after a tick.
  v1::Run Step() {
    EXPECT_OK(ledger_->Tick());
    return Work(
        [&](const v1::Run& run) {
          if (diverges_ && diverges_(run)) {
            return run::FailedResult(v1::FAILURE_DIVERGED, "nan");
          }
          const double ease = run.split() == v1::SPLIT_PUBLIC
                                  ? public_ease_[run.pr()]
                                  : 0.05 * (run.replicate() % 3);
          return Scored(truths_[run.pr()] + ease + noise_ * random_.Normal());
        },
        10);
  }

  void Settle() {
    for (int i = 0; i < 2000 && Step().id() != 0; ++i) {
    }
  }

  void Close() {
    ASSERT_OK(ledger_->Update([&](Decision& d) {
      CloseCampaign(d.state.campaigns().at("c"), d);
      return absl::OkStatus();
    }));
  }

  absl::Status Replicate(int pr, int runs) {
    return ledger_->Update([&](Decision& d) {
      return AskForReplicates(d.state.campaigns().at("c"), pr, runs, false, d);
    });
  }

  void OpenWithoutReplicates() {
    v1::Campaign campaign = WithoutBase();
    campaign.set_replicate_share(0);
    Open(campaign);
  }

  v1::Board HeldOut() const { return BoardOf(v1::SPLIT_HELDOUT); }

  std::map<int, double> truths_;
  std::map<int, double> public_ease_;
  std::function<bool(const v1::Run&)> diverges_;
  double noise_ = 0.05;
  Random random_{7};
};

TEST_F(RankingTest,
       ReplicatesGetTheirShareWhileTheQueueIsFullAndALateLeaderCatchesUp) {
  Open(WithoutBase());
  for (int i = 0; i < 70; ++i) {
    Add(i == 50 ? 0.62 : 0.4 + 0.06 * random_.Normal());
  }
  std::map<v1::Origin, double> runs;
  while (Shown(70).state() != v1::PR_STATE_SCORED) ++runs[Step().origin()];
  EXPECT_EQ(runs[v1::ORIGIN_IDLE], 0);
  EXPECT_THAT(runs[v1::ORIGIN_SHARE] / (runs[v1::ORIGIN_SHARE] + 140),
              testing::AllOf(testing::Gt(0.08), testing::Le(0.2)));
  const v1::Board board = HeldOut();
  EXPECT_EQ(board.rows(0).pr(), 51);
  EXPECT_GT(board.rows(0).runs(), 2);
  EXPECT_EQ(board.rows().rbegin()->runs(), 1);
  Restart();
  for (int i = 0; i < 70; ++i) {
    EXPECT_EQ(HeldOut().rows(i).estimate(), board.rows(i).estimate());
  }
}

TEST_F(RankingTest, IdleWorkersReplicateOnlyThoseThatCouldBeBest) {
  Open(WithoutBase());
  for (const double score : {0.8, 0.8, 0.2, 0.1}) Add(score);
  Settle();
  const v1::Board board = HeldOut();
  EXPECT_EQ(board.rows(0).runs(), 10);
  EXPECT_TRUE(board.rows(1).tied() && !board.rows(2).tied());
  EXPECT_LE(board.rows(3).runs(), 3);
  EXPECT_EQ(board.rows(3).chance_best(), 0);
  EXPECT_THAT(api::Conclusions(board), ElementsAre(HasSubstr("may be luck")));
  EXPECT_EQ(Shown(1).state(), v1::PR_STATE_SCORED);
}

TEST_F(RankingTest, ACollapsedReplicateCountsAndCancellingDodgesNoTopology) {
  OpenWithoutReplicates();
  noise_ = 0;
  diverges_ = [](const v1::Run& run) { return run.replicate() == 1; };
  Add(0.6);
  Add(0.1);
  Settle();
  EXPECT_THAT(api::Conclusions(HeldOut()),
              ElementsAre(HasSubstr("ranked by their plain means")));
  ASSERT_OK(Replicate(1, 1));
  ASSERT_OK(Change(CancelPr, 1));
  ASSERT_OK(Replicate(1, 1));
  Settle();
  EXPECT_EQ(HeldOut().rows(0).runs(), 2);
  EXPECT_EQ(HeldOut().rows(0).score(), 0.3);
  EXPECT_EQ(HeldOut().rows(0).metrics().at("test_acc"), 0.3);
  EXPECT_THAT(Replicate(1, 63), IsRefused("at most 64"));
}

TEST_F(RankingTest, AnOverfittedPublicScoreIsFlaggedAndLiftsNoRank) {
  OpenWithoutReplicates();
  noise_ = 0.02;
  for (int pr = 1; pr <= 8; ++pr) {
    public_ease_[Add(0.1 * pr)] = pr == 2 ? 0.9 : 0.2;
    ASSERT_OK(Replicate(pr, 2));
  }
  Settle();
  const v1::Board board = HeldOut();
  for (const v1::Board::Row& row : board.rows()) {
    EXPECT_EQ(row.rank(), 9 - row.pr());
    EXPECT_EQ(row.disagrees(), row.pr() == 2);
    EXPECT_NEAR(row.estimate(), truths_[row.pr()] + 0.05,
                row.interval().high() - row.estimate());
  }
}

TEST_F(RankingTest, TheFinalFreezesItsFieldAndShowsNothingUntilAllAreIn) {
  OpenGame();
  diverges_ = [](const v1::Run& run) {
    return run.split() == v1::SPLIT_SEALED && run.pr() == 2;
  };
  for (const double score : {0.9, 0.6, 0.4, 0.1}) Add(score);
  Close();
  while (!CampaignNow().has_final()) Step();
  EXPECT_THAT(CampaignNow().final().heats(0).prs(), ElementsAre(1, 2, 3));
  const int late = Add(2);
  for (int run = 0; run < 14; ++run) {
    ASSERT_EQ(Step().split(), v1::SPLIT_SEALED);
  }
  Restart();
  ledger_->Read([&](const State& state) {
    const View view(state, v1::ROLE_ADMIN, clock_.Now());
    const auto events = ledger_->store().Events(0, 1000);
    for (const v1::Event& event : *events) {
      EXPECT_NE(view.Of(event).kind(), v1::EVENT_KIND_RUN_FAILED);
      EXPECT_FALSE(event.run().split() == v1::SPLIT_SEALED &&
                   view.Of(event).run().has_outcome());
    }
  });
  EXPECT_TRUE(BoardOf(v1::SPLIT_SEALED).rows().empty() &&
              !BoardOf(v1::SPLIT_SEALED).has_base());
  EXPECT_THAT(ledger_
                  ->Update([&](Decision& d) {
                    return UnsealCampaign(d.state.campaigns().at("c"), d);
                  })
                  .message(),
              HasSubstr("has not ended"));

  Settle();
  Close();
  Settle();
  const v1::Board board = HeldOut();
  EXPECT_EQ(board.rows(0).pr(), 1);
  EXPECT_TRUE(board.rows(4).pr() == late && board.rows(4).post_hoc());
  EXPECT_EQ(board.leads(0).pr(), 1);
  EXPECT_EQ(board.verdicts(0).finalists(1).mean(), 0);
  EXPECT_THAT(
      api::Conclusions(board),
      ElementsAre(testing::ContainsRegex("^PR 1 .* is the clear winner")));
  EXPECT_EQ(BoardOf(v1::SPLIT_SEALED).rows(0).runs(), 5);
}

TEST_F(RankingTest, AParkedSealedRunHoldsTheFinalUntilItIsRetriedOrForfeited) {
  OpenWithoutReplicates();
  Add(0.5);
  Close();
  for (int run = 0; run < 6; ++run) Step();
  for (const auto remedy : {RetryPr, CancelAnyOfPr}) {
    for (int i = 0; i < kMaxLostAttempts; ++i) {
      Complete(run::FailedResult(v1::FAILURE_INFRASTRUCTURE, "crashed"));
    }
    Settle();
    EXPECT_THAT(api::Conclusions(HeldOut()),
                testing::Contains(HasSubstr("held up by a run of PR 1")));
    ASSERT_OK(Change(remedy, 1));
  }
  Settle();
  EXPECT_THAT(api::Conclusions(HeldOut()),
              ElementsAre(HasSubstr("PR 1 forfeited 1 run")));
  EXPECT_NEAR(HeldOut().verdicts(0).finalists(0).mean(), 0.44, 0.06);
  EXPECT_EQ(BoardOf(v1::SPLIT_SEALED).rows(0).runs(), 5);
}

}  // namespace
}  // namespace temper::coordinator
