#include <algorithm>
#include <cmath>

#include "client/render/board_text.h"
#include "common/api/records_json.h"
#include "common/run/runner_process.h"
#include "common/spec/campaign_file.h"
#include "coordinator/state/state.h"
#include "coordinator/view/ideas.h"
#include "tests/coordinator/bench.h"

namespace temper::coordinator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

class BoardTest : public Bench {
 protected:
  // A PR whose held-out run ends with `result`.
  void Add(const v1::Result& result, const std::string& keys = "") {
    ASSERT_OK(
        Submit(absl::StrCat("{lr: 1, steps: ", ++steps_, ", ", keys, "}")));
    Complete(Scored(0.75));
    Complete(result);
  }

  std::vector<std::pair<int, int>> RanksAndPrs() const {
    std::vector<std::pair<int, int>> rows;
    const v1::Board board = BoardOf(v1::SPLIT_HELDOUT);
    for (const auto& row : board.rows()) {
      rows.emplace_back(row.rank(), row.pr());
    }
    return rows;
  }

  int steps_ = 0;
};

TEST_F(BoardTest, OnlyFiniteScoresRankInWhateverOrderTheyCome) {
  const double scores[] = {NAN, INFINITY, 0, 0.5};
  std::vector<int> order = {0, 1, 2, 3};
  do {
    ledger_.reset();
    RemoveAll(folder_.path());
    Restart();
    OpenGame();
    for (const int i : order) Add(Scored(scores[i]));
    const auto pr_of = [&](int i) {
      return std::ranges::find(order, i) - order.begin() + 1;
    };
    EXPECT_THAT(RanksAndPrs(),
                ElementsAre(Pair(1, pr_of(3)), Pair(2, pr_of(2))));
    for (const int i : {0, 1}) {
      const std::string json = DumpJson(api::ToJson(Shown(pr_of(i))));
      EXPECT_EQ(ParseJsonObject(json, "").value()["runs"][1]["failure"],
                "scorer");
    }
    EXPECT_OK(
        ParseJsonObject(DumpJson(api::ToJson(BoardOf(v1::SPLIT_HELDOUT))), ""));
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(BoardTest, AMetricThatIsNotFiniteIsLeftOut) {
  OpenGame();
  v1::Result result = Scored(0.5);
  (*result.mutable_outcome()->mutable_metrics())["retention"] = NAN;
  Add(result);
  EXPECT_THAT(BoardOf(v1::SPLIT_HELDOUT).rows(0).metrics(),
              ElementsAre(Pair("test_acc", 0.5)));
}

TEST_F(BoardTest, ScoresThatLookEqualTieAndADivergedRunCounts) {
  OpenGame();
  Add(Scored(0.5001));
  Add(run::FailedResult(v1::FAILURE_DIVERGED, "nan"));
  Add(Scored(0.5004));
  EXPECT_THAT(RanksAndPrs(), ElementsAre(Pair(1, 1), Pair(1, 3), Pair(3, 2)));
  EXPECT_THAT(BoardOf(v1::SPLIT_HELDOUT).rows(2).notes(),
              ElementsAre("training diverged"));
  EXPECT_EQ(BoardOf(v1::SPLIT_PUBLIC).rows(0).score(), 0.75);
}

TEST_F(BoardTest, GroupsAreRankedApart) {
  v1::Campaign campaign = spec::DefaultCampaign();
  campaign.set_group_by("options.sentences");
  campaign.mutable_task()->set_has_base_model(false);
  Open(campaign);
  Add(Scored(0.9));
  Add(Scored(0.2), "options: {sentences: 2}");
  Add(Scored(0.3), "options: {sentences: 2}");
  EXPECT_THAT(RanksAndPrs(), ElementsAre(Pair(1, 3), Pair(2, 2), Pair(1, 1)));
  EXPECT_EQ(BoardOf(v1::SPLIT_HELDOUT).rows(2).group(), "8");
}

TEST_F(BoardTest, ASealedScoreAndTheSecretAreInNoView) {
  OpenGame();
  Add(Scored(0.123456));
  ASSERT_OK(ledger_->Update([](Decision& decision) {
    decision.Queue("c", 1, v1::SPLIT_SEALED);
    return absl::OkStatus();
  }));
  const int sealed = Complete(Scored(0.987));
  ASSERT_EQ(RunOf(sealed).outcome().score(), 0.987);
  std::string seen = DumpJson(api::ToJson(Shown(1)));
  for (const auto split :
       {v1::SPLIT_PUBLIC, v1::SPLIT_HELDOUT, v1::SPLIT_SEALED}) {
    seen += BoardOf(split).DebugString();
  }
  ledger_->Read([&](const State& state) {
    const View view(state, v1::ROLE_ADMIN, clock_.Now());
    const auto events = ledger_->store().Events(0, 1000);
    for (const v1::Event& event : *events) seen += view.Of(event).DebugString();
    EXPECT_TRUE(
        absl::IsPermissionDenied(view.MayReadLog(state.runs().at(sealed))));
  });
  EXPECT_THAT(seen, HasSubstr("0.123"));
  for (const char* secret : {"0.1234", "0.987", "the-secret"}) {
    EXPECT_THAT(seen, Not(HasSubstr(secret)));
  }
}

TEST_F(BoardTest, MatchingTheBaseModelIsASetbackUnlessThatIsTheAim) {
  OpenGame();
  Add(Scored(0.25), "idea: match");
  for (const bool aim : {false, true}) {
    const auto ideas = ledger_->Read([&](const State& state) {
      v1::Campaign campaign = state.campaigns().at("c");
      campaign.mutable_task()->set_base_is_the_aim(aim);
      return RankIdeas(View(state, v1::ROLE_SUBMITTER, clock_.Now()), campaign);
    });
    ASSERT_EQ(ideas.ideas_size(), 1);
    EXPECT_EQ(ideas.ideas(0).negative(), aim ? 0 : 1);
  }
}

TEST_F(BoardTest, ATitleStaysTextInATerminal) {
  OpenGame();
  Add(Scored(0.5), R"(title: "<script>\e[2J\n&")");

  EXPECT_THAT(client::BoardText(BoardOf(v1::SPLIT_HELDOUT)),
              HasSubstr("<script>�[2J &"));
}

}  // namespace
}  // namespace temper::coordinator
