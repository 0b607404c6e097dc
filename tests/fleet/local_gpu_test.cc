// The commands with no server, on a machine whose runner says that it has a
// card, and then runs a GPU's operations on the CPU.
#include <cstdlib>

#include "common/base/home.h"
#include "common/base/tool.h"
#include "tests/support/fleet.h"

namespace temper {
namespace {

using testing::HasSubstr;
using testing::Not;

class LocalGpuTest : public Fleet {
 protected:
  ~LocalGpuTest() override {
    unsetenv("TEMPER_RUNNER");
    unsetenv("TEMPER_PLAIN_OPERATIONS");
  }

  void InstallCard(int64_t bytes) {
    const Path runner = folder_.Write(
        "runner", absl::StrCat(R"(#!/bin/bash
echo "$*" >>"$0.calls"
if [[ $1 == gpus ]]; then
  echo '{"gpus": [{"name": "Card", "memory_bytes": )",
                               bytes, R"(}]}' >"$2/answer.json"
else
  exec )",
                               SiblingProgram("temper-runner").string(),
                               R"( "${@/#--gpu/--as-gpu}"
fi)"));
    std::filesystem::permissions(runner, std::filesystem::perms::owner_all);
    setenv("TEMPER_RUNNER", runner.c_str(), 1);
  }

  // The runner's latest command line.
  std::string LastCall() const {
    return LastLine(ReadFile(folder_.path() / "runner.calls").value());
  }
};

TEST_F(LocalGpuTest, ScoreUsesACardThatHasRoomAndKeepsTheCampaignsType) {
  const Path campaign = folder_.Write("c.yaml", "options: {panel_items: 20}");
  const Path tuned = folder_.path() / "tuned";
  const Json ran =
      Temper({"run", folder_.Write("r.yaml", "{lr: 3e-3, steps: 5}"),
              "--campaign", campaign, "--out", tuned, "--json"})
          .json();
  std::vector<std::string> score = {"score", tuned, "--campaign", campaign,
                                    "--json"};
  InstallCard(1e9);
  EXPECT_THAT(Temper(score).errors, HasSubstr("does not fit this GPU"));
  EXPECT_THAT(LastCall(), Not(HasSubstr("--gpu")));
  InstallCard(80e9);
  EXPECT_NEAR(Temper(score).json()["score"], ran["score"], 1e-4);
  EXPECT_THAT(LastCall(), HasSubstr("--gpu"));
  score.emplace_back("--cpu");
  EXPECT_EQ(Temper(score).code, 0);
  EXPECT_THAT(LastCall(), Not(HasSubstr("--gpu")));
}

TEST_F(LocalGpuTest, InitWritesACampaignForTheCard) {
  InstallCard(80e9);
  const Path search = folder_.path() / "search";
  ASSERT_EQ(Temper({"init", search, "--model", "owner/model"}).code, 0);
  EXPECT_THAT(ReadFile(search / "campaign.yaml").value(),
              HasSubstr("\ngpus: 1 "));
}

TEST_F(LocalGpuTest, TheRunAndTheDoctorSayWhenAFastOperationIsLeftOut) {
  InstallCard(80e9);
  const std::vector<std::string> run = {
      "run", folder_.Write("r.yaml", "{lr: 3e-3, steps: 2}"), "--campaign",
      folder_.Write("c.yaml", "{gpus: 1, options: {panel_items: 20}}")};
  EXPECT_THAT(Temper({"doctor"}).out, HasSubstr("each fast operation agrees"));
  EXPECT_THAT(Temper(run).out,
              testing::AllOf(HasSubstr("score"), Not(HasSubstr("left out"))));
  setenv("TEMPER_PLAIN_OPERATIONS", "attention", 1);
  EXPECT_THAT(Temper({"doctor"}).out,
              HasSubstr("leave out the fast attention"));
  EXPECT_THAT(Temper(run).out, HasSubstr("a fast GPU operation was left out"));
}

}  // namespace
}  // namespace temper
