// A user's own files, through the real programs.
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/files.h"
#include "common/base/home.h"
#include "common/base/json_file.h"
#include "common/base/subprocess.h"
#include "coordinator/web/site.h"
#include "gmock/gmock.h"
#include "tests/fleet/questions_fleet.h"
#include "tests/support/testing.h"

namespace temper {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(QuestionsTest, FilesTravelOnceAndSecretQuestionsReachNoSubmitter) {
  const auto coordinator = Spawn(
      {"temper-coordinator", "--port", "0", "--http-port", "0"}, "coordinator");
  ASSERT_TRUE(Eventually([&] { return Exists(home() / kAddressFile); }));
  ASSERT_EQ(Temper({"campaign", "create",
                    Campaign("train: train.jsonl, questions: questions.csv, "
                             "heldout: secret.csv")})
                .code,
            0);
  for (const char* name : {"train.jsonl", "questions.csv", "secret.csv"}) {
    RemoveAll(folder_.path() / name);
  }
  const auto plain = StartWorker("plain", "worker");
  const std::string agent = token_ = Token("agent");
  Submit("{lr: 3e-3, steps: 60}");
  ASSERT_TRUE(Eventually([&] {
    return Temper({"show", "1", "--json"}).json()["runs"][0]["state"] ==
           "scored";
  }));
  const auto trusted = StartWorker("trusted", "heldout-worker");
  ASSERT_EQ(Temper({"campaign", "close"}).code, 0);
  token_ = agent;
  ASSERT_TRUE(Eventually(
      [&] { return !Temper({"board", "--json"}).json()["verdicts"].empty(); }));

  const Json shown = Temper({"show", "1", "--json"}).json();
  EXPECT_GT(shown["runs"][0]["metrics"]["accuracy"], 0.5);
  EXPECT_EQ(shown["tables"][0]["name"], "replies");
  EXPECT_GT(shown["tables"][1]["total"], 50);
  std::string seen = KeptBy("plain") + KeptBy("trusted") + ProcessesIn(home());
  EXPECT_THAT(seen, HasSubstr("which animal fits lantern colour red"));
  EXPECT_EQ(ListFolder(folder_.path() / "plain/data").size(), 2U);
  EXPECT_EQ(ListFolder(folder_.path() / "trusted/data").size(), 1U);
  for (std::vector<std::string> command : std::vector<std::vector<std::string>>{
           {"show", "1"},
           {"logs", "1"},
           {"logs", "1", "--split", "heldout"},
           {"events"},
           {"brief"},
           {"campaign", "show"},
           {"report", "-", "--format", "markdown"}}) {
    for (int pass = 0; pass < 2; ++pass, command.emplace_back("--json")) {
      const Output output = Temper(command);
      absl::StrAppend(&seen, output.out, output.errors);
    }
  }
  for (const std::string& path : coordinator::Site::Paths()) {
    seen +=
        HttpGet(ReadFile(home() / kPageFile).value() + path.substr(1) + "?pr=1")
            .body;
  }
  for (const char* log :
       {"plain.errors", "trusted.errors", "coordinator.errors"}) {
    seen += ReadFile(folder_.path() / log).value();
  }
  EXPECT_THAT(seen, HasSubstr("Public questions won"));
  EXPECT_THAT(seen, Not(HasSubstr(kMarker)));
}

TEST_F(QuestionsTest, ACachedFileThatWasCutShortChangesNoScore) {
  const auto coordinator = Spawn(
      {"temper-coordinator", "--port", "0", "--http-port", "0"}, "coordinator");
  ASSERT_TRUE(Eventually([&] { return Exists(home() / kAddressFile); }));
  ASSERT_EQ(Temper({"campaign", "create",
                    Campaign("train: train.jsonl, questions: questions.csv")})
                .code,
            0);
  const auto worker = StartWorker("w", "heldout-worker");
  Submit("{lr: 3e-3, steps: 20}", {"--wait"});
  const std::string whole = KeptBy("w");
  const Path cache = folder_.path() / "w/data";
  for (const std::string& file : ListFolder(cache)) {
    const std::string text = ReadFile(cache / file).value();
    ASSERT_OK(WriteFile(cache / file,
                        text.substr(0, text.find('\n', text.size() / 20) + 1)));
  }
  // Another hash, and the same training.
  Submit("{lr: 3e-3, steps: 20, eval_at: [10]}", {"--wait"});
  const Json first = Temper({"show", "1", "--json"}).json();
  const Json second = Temper({"show", "2", "--json"}).json();
  for (const int run : {0, 1}) {
    ASSERT_EQ(second["runs"][run]["state"], "scored");
    EXPECT_EQ(second["runs"][run]["metrics"], first["runs"][run]["metrics"]);
  }
  EXPECT_EQ(KeptBy("w"), whole);
}

TEST_F(QuestionsTest, SplitsThatOverlapAreRefusedWithTheCount) {
  const auto refusal = [&](const std::string& options) {
    return Temper({"run", folder_.Write("r.yaml", "steps: 0"), "--campaign",
                   Campaign(options)})
        .errors;
  };
  EXPECT_THAT(
      refusal("train: train.jsonl, questions: secret.csv, heldout: secret.csv"),
      HasSubstr("3 of its 3 questions would leak"));
  EXPECT_THAT(refusal("train: secret.csv, questions: secret.csv"),
              HasSubstr("which a training row repeats"));
  folder_.Write("within.csv", absl::StrCat("text\nname a fruit : ", kMarker,
                                           " say tin ? tin"));
  EXPECT_THAT(
      refusal("train: within.csv, questions: secret.csv"),
      HasSubstr("dropped 1 question of which a training row has a copy"));
  std::string text = "text\nsay tea\n";
  for (int i = 0; i < 5000; ++i) text += "tea ";
  folder_.Write("long.csv", text);
  EXPECT_THAT(refusal("train: long.csv, questions: secret.csv"),
              HasSubstr("long.csv:3: longer than the model's limit"));
}

TEST_F(QuestionsTest, InitWritesASearchThatRunsAlikeOnTwoRanks) {
  const Path search = folder_.path() / "search";
  folder_.Write(
      "chats.jsonl",
      ReadFile(folder_.path() / "train.jsonl").value() +
          R"({"history": [["say tea", "tea"]], "instruction": "say jam", "output": "jam"})");
  ASSERT_EQ(Temper({"init", search, "--train", folder_.path() / "chats.jsonl",
                    "--questions", folder_.path() / "questions.csv", "--model",
                    "practice"})
                .code,
            0);
  const auto with = [&](const char* command, std::vector<std::string> flags) {
    flags.insert(flags.begin(), {command, search / "replay.yaml", "--campaign",
                                 search / "campaign.yaml", "--set",
                                 "format={chat: 2, plain: 1, documents: 1}"});
    return Temper(flags);
  };
  EXPECT_THAT(with("check", {"--show-tokens"}).out,
              HasSubstr("tea|<assistant>|[tea][<end>]<user>|say|jam|<assistant>"
                        "|[jam][<end>]"));
  const Json one = with("run", {"--json"}).json();
  const Json two = with("run", {"--json", "--ranks", "2"}).json();
  EXPECT_NEAR(one["losses"][5], two["losses"][5], 1e-4);
  EXPECT_GT(one["metrics"]["accuracy"], 0.2);
  EXPECT_NEAR(one["metrics"]["accuracy"], two["metrics"]["accuracy"], 0.05);
}

}  // namespace
}  // namespace temper
