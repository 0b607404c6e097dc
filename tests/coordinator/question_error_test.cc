// Intervals and verdicts where every run is asked the same questions.
#include <cmath>

#include "common/base/random.h"
#include "coordinator/ranking/verdict.h"
#include "coordinator/state/item_errors.h"
#include "tests/coordinator/bench.h"

namespace temper::coordinator {
namespace {

v1::Result Answered(const std::vector<double>& right) {
  const stats::ScoreFactor accuracy{stats::MeanOf(right).value,
                                    stats::RangeOfMean(right), right};
  v1::Result result = Scored(accuracy.value);
  result.mutable_outcome()->set_low(accuracy.range.low);
  result.mutable_outcome()->set_high(accuracy.range.high);
  for (const double fold : stats::FoldsOfProduct({accuracy})) {
    result.mutable_outcome()->add_folds(fold);
  }
  return result;
}

v1::Campaign OnFixedQuestions() {
  v1::Campaign campaign = WithoutBase();
  campaign.mutable_task()->set_same_rows(true);
  campaign.set_replicate_share(0);
  return campaign;
}

// A question is right if its ease, the recipe's skill, the run's luck and some
// chance add up to over 0. The three that vary have a variance of 1 together.
class Simulation {
 public:
  Simulation(Random& random, int questions)
      : random_(random), skill_(3 * random.Uniform() - 1.5), ease_(questions) {
    for (double& ease : ease_) ease = 0.9 * random.Normal();
  }

  // The accuracy on fresh questions, of the recipe or of its latest run.
  double OfRecipe() const { return std::erfc(-skill_ / std::sqrt(2)) / 2; }
  double OfRun() const {
    return std::erfc(-(skill_ + luck_) / std::sqrt(2 * 0.99)) / 2;
  }

  std::vector<double> Run() {
    luck_ = 0.1 * random_.Normal();
    std::vector<double> right;
    right.reserve(ease_.size());
    for (const double ease : ease_) {
      right.push_back(
          skill_ + luck_ + ease + std::sqrt(0.18) * random_.Normal() > 0 ? 1
                                                                         : 0);
    }
    return right;
  }

 private:
  Random& random_;
  double skill_;
  double luck_ = 0;
  std::vector<double> ease_;
};

class CoverageTest : public testing::TestWithParam<int> {};

TEST_P(CoverageTest, IntervalsCoverTheAccuracyOnFreshQuestions) {
  constexpr int kSearches = 2000;
  Random random(GetParam());
  double of_one_run = 0;
  double of_the_final = 0;
  for (int search = 0; search < kSearches; ++search) {
    Simulation world(random, GetParam());
    State state;
    Change change{.campaigns = {OnFixedQuestions()}};
    const std::string& name = change.campaigns[0].name();
    change.prs.emplace_back().set_number(1);
    change.prs[0].set_campaign(name);
    SealedScores finalist{1};
    for (int id = 1; id <= 5; ++id) {
      v1::Run& run = change.runs.emplace_back();
      run.set_id(id);
      run.set_campaign(name);
      run.set_pr(1);
      run.set_split(v1::SPLIT_SEALED);
      *run.mutable_outcome() = Answered(world.Run()).outcome();
      finalist.scores.push_back(run.outcome().score());
    }
    const v1::Outcome& last = change.runs.back().outcome();
    of_one_run +=
        int{last.low() <= world.OfRun() && world.OfRun() <= last.high()};
    state.Apply(change);
    finalist.items =
        ItemErrorOf(state, change.campaigns[0], 1, v1::SPLIT_SEALED);
    const v1::Interval interval =
        Judge({finalist}, false).finalists(0).interval();
    ASSERT_TRUE(0 <= interval.low() && interval.low() < interval.high() &&
                interval.high() <= 1);
    of_the_final += int{interval.low() <= world.OfRecipe() &&
                        world.OfRecipe() <= interval.high()};
  }
  std::cout << "one run " << of_one_run / kSearches << ", five "
            << of_the_final / kSearches << "\n";
  EXPECT_NEAR(of_one_run / kSearches, 0.95, 0.03);
  EXPECT_NEAR(of_the_final / kSearches, 0.95, 0.03);
}

INSTANTIATE_TEST_SUITE_P(Questions, CoverageTest, testing::Values(10, 50, 500));

using QuestionErrorTest = Bench;

TEST_F(QuestionErrorTest, OneQuestionMakesNoLeaderAndNoWinner) {
  Open(OnFixedQuestions());
  std::vector<SealedScores> finalists;
  for (const int right : {7, 6, 0}) {
    std::vector<double> answers(10);
    std::fill_n(answers.begin(), right, 1);
    const int pr =
        Submit(absl::StrCat("{lr: 1, steps: ", 1 + right, "}")).value();
    Complete(Answered(answers));
    Complete(Answered(answers));
    finalists.push_back({pr, std::vector(5, right / 10.0), false,
                         ledger_->Read([&](const State& state) {
                           return ItemErrorOf(state, state.campaigns().at("c"),
                                              pr, v1::SPLIT_HELDOUT);
                         })});
  }
  const v1::Board board = BoardOf(v1::SPLIT_HELDOUT);
  EXPECT_NEAR(board.rows(0).interval().low(), 0.397, 1e-3);
  EXPECT_NEAR(board.rows(2).interval().high(), 0.278, 1e-3);
  EXPECT_TRUE(board.rows(1).tied());
  EXPECT_FALSE(board.rows(2).tied());
  const v1::Verdict verdict = Judge(finalists, false);
  EXPECT_EQ(verdict.winner(), 0);
  EXPECT_FALSE(verdict.finalists(1).beaten());
  EXPECT_TRUE(verdict.finalists(2).beaten());
}

}  // namespace
}  // namespace temper::coordinator
