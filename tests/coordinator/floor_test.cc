#include "common/spec/campaign_file.h"
#include "common/spec/damage.h"
#include "common/spec/floors.h"
#include "common/spec/task_options.h"
#include "coordinator/ranking/replication.h"
#include "coordinator/ranking/verdict.h"
#include "tests/support/testing.h"

namespace temper::coordinator {
namespace {

using testing::ElementsAre;

absl::StatusOr<v1::Campaign> CampaignWith(const std::string& text) {
  return spec::ParseCampaign(FileOf(text, "c.yaml"), spec::BuiltInTasks(),
                             absl::UnixEpoch());
}

TEST(FloorTest, BoundsAreInclusiveAndAMissingMetricMisses) {
  for (const char* written :
       {"require: test_acc >= 0.5 and weight_drift <= 0.1",
        "require: [Test-Acc>=0.5, weight_drift ≤ .1]"}) {
    const v1::Campaign campaign = CampaignWith(written).value();
    EXPECT_EQ(spec::FloorsText(campaign),
              "test_acc >= 0.5 and weight_drift <= 0.1");
    spec::Metrics metrics;
    metrics["test_acc"] = 0.5;
    EXPECT_EQ(spec::Shortfall(campaign, metrics), 1);
    metrics["weight_drift"] = 0.1;
    EXPECT_EQ(spec::Shortfall(campaign, metrics), 0);
    metrics["weight_drift"] = 0.35;
    EXPECT_DOUBLE_EQ(spec::Shortfall(campaign, metrics), 0.25);
  }
  EXPECT_THAT(CampaignWith("require: test_acc > 0.5"),
              IsRefused("c.yaml:1: require: found"));
}

TEST(FloorTest, OwnDataThatScoresByPreservationHasOneUnlessItSaysNone) {
  const auto floor = [](const std::string& keys) {
    return spec::FloorsText(
        CampaignWith("{task: questions, " + keys + "}").value());
  };
  EXPECT_EQ(floor("options: {score: [accuracy, preservation]}"),
            "preservation >= 0.8");
  EXPECT_EQ(floor("options: {score: [accuracy, preservation]}, require: none"),
            "");
  EXPECT_EQ(floor("options: {score: [accuracy, preservation]}, require: "
                  "accuracy >= 0.5"),
            "accuracy >= 0.5");
  EXPECT_EQ(floor("options: {score: [accuracy]}"), "");
}

TEST(FloorTest, ABoundOnWhatIsNeverMeasuredIsRefused) {
  for (const auto& [keys, cause] :
       {std::pair("require: keep_accuracy >= 0.1", "only with options.keep"),
        {"require: accuracy >= 0.1, options: {match: likelihood}",
         "grades no reply"},
        {"require: transitivity >= 0.1, options: {keep: keep.csv}",
         "takes the place of the preference panel"}}) {
    EXPECT_THAT(CampaignWith(absl::StrCat("{task: questions, ", keys, "}")),
                IsRefused(cause));
  }
}

TEST(FloorTest, OnlyACampaignThatNamesPreservationMeasuresIt) {
  EXPECT_FALSE(spec::MeasuresDamage(spec::DefaultCampaign()));
  const v1::Campaign floored =
      CampaignWith("require: preservation >= 0.9").value();
  EXPECT_TRUE(spec::MeasuresDamage(floored) &&
              spec::MeasuresRetention(floored));
  EXPECT_EQ(floored.task().plot_x(), "retention");
  const v1::Campaign scored =
      CampaignWith("{model: a/b, options: {score: [test_acc, preservation]}}")
          .value();
  EXPECT_FALSE(spec::MeasuresRetention(scored));
  EXPECT_EQ(scored.task().plot_x(), "preservation");
  EXPECT_EQ(spec::RetentionWarning(scored, 0), "");
  EXPECT_THAT(spec::RetentionWarning(CampaignWith("model: a/b").value(), 0),
              testing::HasSubstr("Put preservation"));
  EXPECT_EQ(spec::RetentionWarning(spec::DefaultCampaign(), 0), "");
}

TEST(FloorTest, ReplicatesGoOnlyToPrsThatMayYetWin) {
  Contest contest({});
  for (const int pr : {1, 2, 3, 4}) {
    contest.AddScore(pr, 0, 1 - 0.1 * pr);
    contest.EntryOf(pr).runs = contest.EntryOf(pr).given = 1;
    contest.SetBelowFloor(pr, pr <= 2);
  }
  contest.EntryOf(2).near_floor = true;
  EXPECT_THAT(PlanRound(contest, {.runs = 20, .closing = true}),
              ElementsAre(2, 3, 4));
  EXPECT_THAT(Finalists(contest, 3), ElementsAre(3, 4));
  EXPECT_EQ(contest.standing().leader(), 2);
  contest.SetBelowFloor(2, false);
  EXPECT_EQ(contest.standing().leader(), 1);
}

TEST(FloorTest, AFinalistThatFallsBelowOnSealedRunsCannotWin) {
  const SealedScores high = {1, {0.9, 0.8, 0.9}, /*below_floor=*/true};
  EXPECT_EQ(Judge({high, {2, {0.1, 0.2, 0.1}}}, false).winner(), 2);
  EXPECT_EQ(Judge({high}, false).winner(), 0);
}

}  // namespace
}  // namespace temper::coordinator
