#include <map>

#include "common/base/status.h"
#include "common/spec/attachments.h"
#include "common/spec/campaign_file.h"
#include "common/spec/recipe_identity.h"
#include "common/spec/submission.h"
#include "common/spec/task_options.h"
#include "tests/support/testing.h"

namespace temper::spec {
namespace {

class TrainerTest : public testing::Test {
 protected:
  TrainerTest() { folder_.Write("train.py", "print(1)"); }

  absl::StatusOr<v1::Recipe> Read(const std::string& yaml) const {
    v1::Campaign campaign = DefaultCampaign();
    campaign.mutable_sandbox();
    ASSIGN_OR_RETURN(
        const auto request,
        SubmissionOf(FileOf(yaml, folder_.path() / "recipe.yaml"), {}));
    Attachments attachments;
    return RecipeIn(request, campaign, attachments);
  }

  TempFolder folder_;
};

TEST_F(TrainerTest, ItsIdentityFollowsItsWordsAndItsFilesContents) {
  const auto hash = [&](const std::string& command) {
    return RecipeHash(Read("trainer: {command: " + command + "}").value());
  };
  const std::string first = hash("[python, train.py, a, b]");
  EXPECT_EQ(hash("python train.py a b"), first);
  EXPECT_NE(hash("[python, train.py, 'a, b']"), first);
  folder_.Write("train.py", "print(2)");
  EXPECT_NE(hash("[python, train.py, a, b]"), first);
}

TEST_F(TrainerTest, OnlyWhatItNamesTravels) {
  for (const char* name : {"lib/a.py", "lib/.env", "lib/__pycache__/a.pyc",
                           "lib/deep/b.py", "data/c"}) {
    folder_.Write(name, "x");
  }
  EXPECT_THAT(
      FilesOf(
          Read("trainer: {command: [python, ./train.py, data], files: [lib/]}")
              .value()),
      testing::ElementsAre(testing::Key("lib/a.py"),
                           testing::Key("lib/deep/b.py"),
                           testing::Key("train.py")));
}

TEST_F(TrainerTest, ASlipIsNamed) {
  folder_.Write("big/one", std::string(5 << 20, 'x'));
  folder_.Write("big/two", std::string(5 << 20, 'x'));
  for (const auto& [yaml, error] : std::map<std::string, std::string>{
           {"trainer: {command: [python, trian.py]}",
            "'trian.py' did not come"},
           {"trainer: {command: [sh], files: [../up]}", "'../up' did not come"},
           {"trainer: {command: [sh], files: [/etc/passwd]}", "did not come"},
           {"trainer: {command: [sh], files: big}", "8 MiB in all"},
           {"trainer: {command: a && b}", "no shell reads it"},
           {"trainer: {files: [train.py]}", "'command' is missing"},
           {"{trainer: {command: [sh]}, kl: 1}", "replaces Temper's loop"}}) {
    EXPECT_THAT(Read(yaml), IsRefused(error)) << yaml;
  }
}

absl::StatusOr<v1::Campaign> CampaignOf(const std::string& yaml) {
  return ParseCampaign(FileOf(yaml, "/lab/c.yaml"), BuiltInTasks(),
                       absl::UnixEpoch());
}

TEST(ResearchKeysTest, TheyAreReadAsPeopleWriteThem) {
  const v1::Campaign campaign = CampaignOf(R"(
ideas:
  - anchor
  - Fewer weights: Only the MLPs.
trainers: {runtime: env/, memory_gb: 1.5}
git: {repository: ../recipes.git, branches: refs/heads/try/*, pulls: yes}
)")
                                    .value();
  EXPECT_EQ(campaign.ideas(1).description(), "Only the MLPs.");
  EXPECT_EQ(campaign.sandbox().runtime(), "/lab/env");
  EXPECT_EQ(campaign.sandbox().memory_bytes(), 1'500'000'000);
  EXPECT_EQ(campaign.watch().repository(), "/recipes.git");
  EXPECT_EQ(campaign.watch().branch_prefix(), "try/");
  EXPECT_TRUE(campaign.watch().pulls());
}

TEST(ResearchKeysTest, ASlipIsNamed) {
  const std::string git = "git: {repository: a, pulls: true, ";
  for (const auto& [yaml, error] : std::map<std::string, std::string>{
           {"ideas: [a b, A-B]", "is there twice"},
           {"trainers: {runtime: /}", "a folder of its own"},
           {"git: {repository: a}", "say what to watch"},
           {"git: {repository: 'https://me:pw@example.org/a', pulls: true}",
            "password"},
           {git + "path: ../r.yaml}", "inside the repository"},
           {git + "github: a/../b}", "OWNER/NAME"},
           {git + "github: a/b, github_api: 'http://example.org'}",
            "https://"}}) {
    EXPECT_THAT(CampaignOf(yaml), IsRefused(error)) << yaml;
  }
}

}  // namespace

}  // namespace temper::spec
