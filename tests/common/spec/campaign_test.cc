#include "common/spec/campaign_file.h"
#include "common/spec/compute.h"
#include "common/spec/task_options.h"
#include "tests/support/testing.h"

namespace temper::spec {
namespace {

constexpr absl::Time kNow = absl::FromUnixSeconds(1'800'000'000);

absl::StatusOr<v1::Campaign> ReadCampaign(std::string_view text,
                                          const Path& name = "c.yaml") {
  return ParseCampaign(FileOf(text, name), BuiltInTasks(), kNow);
}

TEST(CampaignTest, AnEmptyFileIsTheMatchingGameOnThePracticeModel) {
  const v1::Campaign campaign = ReadCampaign("").value();
  EXPECT_EQ(campaign.name(), "c");
  EXPECT_EQ(campaign.task().name(), "matching-game");
  EXPECT_EQ(campaign.model().name(), "practice");
  EXPECT_EQ(campaign.options().at("categories").integer(), 6);
}

TEST(CampaignTest, ComputeIsBf16OnGpusUnlessItSaysOtherwise) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "fp32"},
      {"gpus: 4", "bf16"},
      {"compute: BF16", "bf16"},
      {"{gpus: 1, compute: fp32}", "fp32"},
      {"{gpus: 1, task: ablation}", "fp32"}};
  for (const auto& [text, type] : cases) {
    EXPECT_EQ(ComputeName(ReadCampaign(text).value()), type) << text;
  }
  EXPECT_THAT(ReadCampaign("compute: fp16"), IsRefused("c.yaml:1: compute"));
  EXPECT_THAT(ReadCampaign("{compute: bf16, task: ablation}"),
              IsRefused("always in fp32"));
}

TEST(CampaignTest, ADeadlineIsADurationOrATime) {
  for (const char* text : {"36h", "1.5d", "35h 60m", "2027-01-16T20:00:00Z",
                           "2027-01-16 21:00 +01:00"}) {
    const auto campaign = ReadCampaign(absl::StrCat("deadline: ", text));
    ASSERT_OK(campaign);
    EXPECT_EQ(ToTime(campaign->deadline()), kNow + absl::Hours(36)) << text;
  }
}

TEST(CampaignTest, FilesAndFoldersAreFoundBesideIt) {
  const TempFolder folder;
  folder.Write("mine/config.json", "{}");
  folder.Write("pool.yaml", "a: [b]");
  const auto campaign = ReadCampaign("model: mine\noptions: {words: pool.yaml}",
                                     folder.path() / "c.yaml");
  ASSERT_OK(campaign);
  EXPECT_EQ(campaign->model().name(),
            std::filesystem::canonical(folder.path() / "mine"));
  EXPECT_EQ(campaign->options().at("words").file().content(), "a: [b]");
}

TEST(CampaignTest, MistakesAreRefusedWithTheLine) {
  const std::pair<const char*, const char*> kCases[] = {
      {"task: matching-gmae",
       "c.yaml:1: unknown task 'matching-gmae'; did you mean"},
      {"name: a b", "cannot name a campaign"},
      {"model: ./nowhere", "is not a folder, a hub name"},
      {"model: ../a/b", "is not a folder, a hub name"},
      {"sealed_runs: 2", "from 3 to 64"},
      {"replicate_share: 1", "from 0 to 0.9"},
      {"time_limit: 90", "such as 90m"},
      {"quota: {hour: 1}", "did you mean 'hours'"},
      {"deadline: 16", "expected a duration"},
      {"deadline: 2027-01-16 20:00", "with its zone"},
      {"deadline: 2001-01-01T00:00Z", "in the future"},
      {"options: {categories: 2}", "from 3 to 16"},
      {"options: {score: [test_ac]}", "did you mean 'test_acc'?"},
      {"\nfixed: {step: 5}", "c.yaml:2: unknown key 'step'"},
      {"group_by: lora.rnk", "did you mean 'lora.rank'?"},
  };
  for (const auto& [text, message] : kCases) {
    EXPECT_THAT(ReadCampaign(text), IsRefused(message)) << text;
  }
}

TEST(CampaignTest, OptionsFromAProgramAreCheckedToo) {
  v1::Campaign campaign = DefaultCampaign();
  (*campaign.mutable_options())["groups"].set_integer(-1);
  EXPECT_THAT(CompleteCampaign(campaign), IsRefused("from 4 to 32"));
  (*campaign.mutable_options())["groups"].set_number(5);
  EXPECT_THAT(CompleteCampaign(campaign), IsRefused("of that type"));
}

}  // namespace
}  // namespace temper::spec
