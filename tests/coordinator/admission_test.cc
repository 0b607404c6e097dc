// Every way of queueing a run meets the same rules.
#include "coordinator/schedule/admission.h"

#include "common/base/limits.h"
#include "coordinator/schedule/campaign.h"
#include "coordinator/schedule/replicates.h"
#include "coordinator/schedule/studies.h"
#include "coordinator/schedule/submission.h"
#include "tests/coordinator/bench.h"

namespace temper::coordinator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class AdmissionTest : public Bench {
 protected:
  static v1::Campaign Plain() {
    v1::Campaign campaign = WithoutBase();
    campaign.set_replicate_share(0);
    return campaign;
  }

  absl::Status AsAdmin(absl::Status (*decide)(const v1::Pr&, Decision&),
                       int pr) {
    return ledger_->Update([&](Decision& d) {
      d.by_admin = true;
      return decide(d.state.prs().at(pr), d);
    });
  }

  void Close() {
    ASSERT_OK(ledger_->Update([](Decision& d) {
      CloseCampaign(d.state.campaigns().at("c"), d);
      return absl::OkStatus();
    }));
  }

  // Does all that is queued. A PR's score grows with its number.
  void WorkAll() {
    for (int idle = 0; idle < 3;) {
      ASSERT_OK(ledger_->Tick());
      const v1::Run done =
          Work([](const v1::Run& run) { return Scored(run.pr() / 10.0); }, 10);
      idle = done.id() == 0 ? idle + 1 : 0;
    }
  }

  absl::Status Hypothesize(const std::string& author, int pr, int seeds) {
    v1::Hypothesis hypothesis;
    hypothesis.set_campaign("c");
    hypothesis.set_author(author);
    hypothesis.set_statement("it learns");
    hypothesis.add_arms()->set_name("a");
    hypothesis.mutable_arms(0)->set_pr(pr);
    hypothesis.set_seeds(seeds);
    hypothesis.set_aggregate("mean");
    hypothesis.set_confirm("a.score > 0");
    return ledger_->Update([&](Decision& d) {
      return RegisterHypothesis(hypothesis, d).status();
    });
  }

  absl::Status Replicate(int pr, int runs) {
    return ledger_->Update([&](Decision& d) {
      return AskForReplicates(d.state.campaigns().at("c"), pr, runs, false, d);
    });
  }
};

TEST_F(AdmissionTest, ARetryAfterTheFinalIsPostHocForEveryRole) {
  Open(Plain());
  for (int steps = 1; steps <= 3; ++steps) {
    ASSERT_OK(Submit(absl::StrCat("{lr: 1, steps: ", steps, "}"), By("a")));
  }
  for (const int pr : {2, 3}) ASSERT_OK(Change(CancelPr, pr));
  Close();
  WorkAll();
  ASSERT_TRUE(CampaignNow().final().has_end_time());
  ASSERT_OK(Change(RetryPr, 2));
  ASSERT_OK(ledger_->Update([](Decision& d) {
    return UnsealCampaign(d.state.campaigns().at("c"), d);
  }));
  ASSERT_OK(AsAdmin(RetryPr, 3));
  WorkAll();
  Restart();
  const v1::Board board = BoardOf(v1::SPLIT_HELDOUT);
  ASSERT_EQ(board.rows_size(), 3);
  EXPECT_EQ(board.rows(0).pr(), 1);
  for (const v1::Board::Row& row : board.rows()) {
    EXPECT_EQ(row.post_hoc(), row.pr() != 1) << row.pr();
  }
  EXPECT_THAT(Shown(2).post_hoc_reason(), HasSubstr("after the close"));
}

TEST_F(AdmissionTest, ARetryBetweenTheCloseAndTheFinalCannotWin) {
  Open(Plain());
  ASSERT_OK(Submit("{lr: 1, steps: 1}", By("a")));
  ASSERT_OK(Submit("{lr: 1, steps: 2}", By("b")));
  ASSERT_OK(Change(CancelPr, 2));
  Close();
  ASSERT_OK(Change(RetryPr, 2));
  WorkAll();
  EXPECT_THAT(CampaignNow().final().heats(0).prs(), ElementsAre(1));
  EXPECT_EQ(Shown(2).state(), v1::PR_STATE_SCORED);
}

TEST_F(AdmissionTest, ARetryCountsAgainstTheQuotaOfPrs) {
  v1::Campaign campaign = Plain();
  campaign.set_quota_prs(1);
  Open(campaign);
  ASSERT_OK(Submit("{lr: 1, steps: 1}", By("a")));
  ASSERT_OK(Change(CancelPr, 1));
  ASSERT_OK(Submit("{lr: 1, steps: 2}", By("a")));
  EXPECT_THAT(Change(RetryPr, 1).message(), HasSubstr("1 unfinished PR"));
}

TEST_F(AdmissionTest, OnlyAnAdminRunsAgainWhatAnAdminCancelled) {
  Open(Plain());
  ASSERT_OK(Submit("{lr: 1, steps: 1}", By("a")));
  ASSERT_OK(AsAdmin(CancelAnyOfPr, 1));
  Restart();
  EXPECT_THAT(Change(RetryPr, 1).message(),
              HasSubstr("only an admin can run it again"));
  EXPECT_EQ(Submit("{lr: 1, steps: 1}", By("a")).value(), 1);
  EXPECT_EQ(Grant("w").run(), 0);
  ASSERT_OK(AsAdmin(RetryPr, 1));
  EXPECT_EQ(Shown(1).state(), v1::PR_STATE_QUEUED);
}

TEST_F(AdmissionTest, ARecipeThatOneAuthorWithdrewRunsForAnother) {
  Open(Plain());
  ASSERT_OK(Submit("{lr: 1, steps: 1}", By("a")));
  ASSERT_OK(Change(CancelPr, 1));
  ASSERT_EQ(Submit("{lr: 1, steps: 1}", By("b")).value(), 2);
  WorkAll();
  Restart();
  EXPECT_EQ(Shown(2).state(), v1::PR_STATE_SCORED);
  EXPECT_THAT(Change(RetryPr, 1).message(), HasSubstr("PR 2 now has its"));
  EXPECT_EQ(Submit("{lr: 1, steps: 1}", By("c")).value(), 2);
}

TEST_F(AdmissionTest, TopologiesThatNoRunMetAreFree) {
  Open(Plain());
  ASSERT_OK(Submit("{lr: 1, steps: 1}", By("a")));
  WorkAll();
  for (int round = 0; round < 4; ++round) {
    ASSERT_OK(Hypothesize("b", 1, 63)) << round;
    ASSERT_OK(AsAdmin(CancelAnyOfPr, 1));
  }
  ASSERT_OK(Replicate(1, 2));
  WorkAll();
  EXPECT_EQ(BoardOf(v1::SPLIT_HELDOUT).rows(0).runs(), 3);
}

TEST_F(AdmissionTest, AnothersHypothesesLeaveAnAuthorAllOfTheirOwnRuns) {
  Open(Plain());
  ASSERT_OK(Submit("{lr: 1, steps: 1}", By("a")));
  WorkAll();
  ASSERT_OK(Hypothesize("b", 1, 63));
  EXPECT_THAT(Hypothesize("b", 1, 2), IsRefused("other authors' hypotheses"));
  ASSERT_OK(Hypothesize("a", 1, 3));
  EXPECT_OK(Replicate(1, kMaxHeldOutRuns - 4));
}

TEST_F(AdmissionTest, APrThatGotItsFirstHeldOutRunEarlyPaysForNoSecond) {
  Open(WithoutBase());
  ASSERT_OK(Submit("{lr: 1, steps: 1}", By("a")));
  const v1::AttemptId slow = Grant("slow");
  ASSERT_OK(Submit("{lr: 1, steps: 2}", By("b")));
  ASSERT_OK(Hypothesize("b", 1, 2));
  for (int round = 0; round < 20; ++round) {
    ASSERT_OK(ledger_->Tick());
    Work([](const v1::Run& run) { return Scored(run.id() % 3 / 10.0); });
  }
  const auto first_or_asked = [&] {
    return ledger_->Read([](const State& state) {
      return std::ranges::count_if(HeldOutRuns(state, "c", 1), [](auto entry) {
        return entry.first == 0 || entry.second->origin() == v1::ORIGIN_ASKED;
      });
    });
  };
  ASSERT_EQ(first_or_asked(), 1);
  v1::Report report;
  *report.mutable_result() = Scored(0.1);
  Report("slow", slow, report);
  ASSERT_EQ(RunOf(slow.run()).state(), v1::RUN_STATE_SCORED);
  EXPECT_EQ(first_or_asked(), 1);
}

}  // namespace
}  // namespace temper::coordinator
