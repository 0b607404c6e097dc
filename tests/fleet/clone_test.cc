// Clones of a campaign on a user's own files, through the real programs.
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "client/connection.h"
#include "gmock/gmock.h"
#include "tests/fleet/questions_fleet.h"

namespace temper {
namespace {

using testing::HasSubstr;
using testing::Not;

// With a coordinator, a worker of each kind, and two recipes scored.
class CloneTest : public QuestionsTest {
 protected:
  void Search(const std::string& options, const std::string& more = "") {
    coordinator_ =
        Spawn({"temper-coordinator", "--port", "0", "--http-port", "0"},
              "coordinator");
    ASSERT_TRUE(Eventually([&] { return Exists(home() / kAddressFile); }));
    const Path file = Campaign(options);
    ASSERT_OK(WriteFile(file, "{" + more + ReadFile(file)->substr(1)));
    const Output created = Temper({"campaign", "create", file});
    ASSERT_EQ(created.code, 0) << created.errors;
    plain_ = StartWorker("plain", "worker");
    trusted_ = StartWorker("trusted", "heldout-worker");
    Submit("{lr: 3e-3, steps: 60}");
    Submit("{lr: 1e-2, steps: 30, lora: {rank: 8}}", {"--parent", "1"});
    ASSERT_EQ(Temper({"wait", "1", "2"}).code, 0);
  }

  // Clones "c" as "d", whose PRs are 3 and 4, and waits for them.
  Json Clone(const std::vector<std::string>& changes) const {
    std::vector<std::string> command = {"campaign", "clone", "c", "d",
                                        "--json"};
    for (const std::string& change : changes) {
      command.insert(command.end(), {"--set", change});
    }
    Json clone = Temper(command).json();
    EXPECT_EQ(Temper({"wait", "3", "4"}).code, 0) << clone;
    return clone;
  }

  Json Runs(const char* pr) const {
    return Temper({"show", pr, "--json"}).json()["runs"];
  }

  bool Trained(const char* pr, const char* split) const {
    return absl::StrContains(Temper({"logs", pr, "--split", split}).out,
                             "] train");
  }

  // A split's questions, as its workers get them.
  std::string Stored(const std::string& campaign, const char* option) const {
    client::Connection admin(LocalEndpoint(home(), "admin").value());
    const auto source = admin.Call<v1::GetCampaignSourceResponse>(
        client::About<v1::GetCampaignSourceRequest>(campaign));
    auto request = client::About<v1::ReadDataRequest>(campaign);
    request.set_sha256(
        source->campaign().options().at(option).data().pieces(0));
    return admin.Call<v1::ReadDataResponse>(request)->piece();
  }

  // Writes `file` again with a change, and returns the option that names it.
  std::string Correct(const char* option, const char* file,
                      const std::string& from, const std::string& to) const {
    const std::string text = ReadFile(folder_.path() / file).value();
    EXPECT_THAT(text, HasSubstr(from));
    return absl::StrCat(
        "options.", option, "=",
        folder_.Write(file, absl::StrReplaceAll(text, {{from, to}})).string());
  }

  std::unique_ptr<Subprocess> coordinator_;
  std::unique_ptr<Subprocess> plain_;
  std::unique_ptr<Subprocess> trusted_;
};

TEST_F(CloneTest, ACorrectedQuestionGivesANewBoardWithNoTraining) {
  const char* question = "which animal fits lantern colour red,";
  folder_.Write("secret.csv",
                absl::StrCat("question,answer\n", question, "tin\n",
                             "play lantern : red colour to animal,frog\n",
                             kMarker, " say red,red\n"));
  folder_.Write("sealed.csv",
                absl::StrCat("question,answer\n", kMarker, " say tin,tin\n"));
  Correct("questions", "questions.csv",
          absl::StrCat(question,
                       "frog\nplay lantern : red colour to animal,frog\n"),
          "");
  Search(
      "train: train.jsonl, questions: questions.csv, heldout: secret.csv, "
      "sealed: sealed.csv, score: [accuracy]",
      "retrain: false, ");
  EXPECT_TRUE(Trained("1", "public"));
  EXPECT_FALSE(Trained("1", "heldout"));
  EXPECT_EQ(Runs("1")[1]["score"], 0.333);
  for (const char* name : {"train.jsonl", "questions.csv", "sealed.csv"}) {
    RemoveAll(folder_.path() / name);
  }

  const Json clone =
      Clone({Correct("heldout", "secret.csv", "red,tin", "red,frog")});
  EXPECT_EQ(clone["prs"][0]["rescores"], true);
  EXPECT_EQ(Runs("3")[1]["score"], 0.667);
  for (const auto& [copy, original] :
       {std::pair("3", "1"), std::pair("4", "2")}) {
    EXPECT_FALSE(Trained(copy, "public") || Trained(copy, "heldout"));
    EXPECT_EQ(Runs(copy)[0]["metrics"], Runs(original)[0]["metrics"]);
    EXPECT_EQ(Temper({"show", copy, "--json"}).json()["losses"],
              Temper({"show", original, "--json"}).json()["losses"]);
  }
  EXPECT_EQ(Temper({"show", "4", "--json"}).json()["parent"], 3);
  EXPECT_EQ(Temper({"board", "--campaign", "d", "--json"}).json()["total"], 2);

  // A replicate trains, and each final says who had the sealed questions first.
  ASSERT_EQ(Temper({"replicate", "4", "--runs", "1"}).code, 0);
  ASSERT_EQ(Temper({"wait", "4"}).code, 0);
  EXPECT_EQ(Runs("4")[2]["rescored"], false);
  EXPECT_THAT(Temper({"campaign", "close", "d", "--wait"}).out,
              HasSubstr("came from c"));
  EXPECT_THAT(Temper({"campaign", "close", "c", "--wait"}).out,
              HasSubstr("had been used before"));

  // The clone has its own weights and data.
  ASSERT_EQ(Temper({"campaign", "delete", "c", "--yes"}).code, 0);
  EXPECT_EQ(Temper({"export", "3", folder_.path() / "out"}).code, 0);
  EXPECT_EQ(Temper({"doctor", "--verify"}).code, 0);
  token_ = Token("agent");
  std::string seen = KeptBy("plain");
  for (const std::vector<std::string>& command :
       std::vector<std::vector<std::string>>{
           {"show", "3"},
           {"logs", "3"},
           {"events"},
           {"campaign", "show"},
           {"report", "-", "--format", "markdown"}}) {
    seen += Temper(command).out;
  }
  EXPECT_THAT(seen, HasSubstr("as a clone of c"));
  EXPECT_THAT(seen, Not(HasSubstr(kMarker)));
}

TEST_F(CloneTest, NoCorrectionMovesAQuestionToAnotherSplit) {
  Search("train: train.jsonl, questions: questions.csv", "retrain: true, ");
  const std::string sealed = Stored("c", "sealed");
  const std::string secret = Json::parse(sealed)["items"][0][1];
  const std::string changed =
      Correct("questions", "questions.csv", secret, "say " + secret);
  Clone({changed});
  EXPECT_EQ(Stored("d", "questions"), Stored("c", "questions"));
  EXPECT_EQ(Stored("d", "heldout"), Stored("c", "heldout"));
  EXPECT_EQ(Stored("d", "sealed"),
            absl::StrReplaceAll(sealed, {{secret, "say " + secret}}));
  // With `retrain: true` too, since the rows are the same in every split.
  EXPECT_TRUE(Trained("1", "heldout"));
  EXPECT_FALSE(Trained("3", "public") || Trained("3", "heldout"));
  EXPECT_THAT(
      Temper({"campaign", "clone", "c", "e", "--set", changed, "--set",
              "options.heldout=" + (folder_.path() / "secret.csv").string()})
          .errors,
      HasSubstr("would give it away"));
}

TEST_F(CloneTest, RowsThatWereSetAsideStaySoWhenTheirFileIsCorrected) {
  Search("train: questions.csv");
  const std::string heldout = Stored("c", "heldout");
  const std::string secret = Json::parse(heldout)["items"][0][1];
  Clone({Correct("train", "questions.csv", secret, secret + " say")});
  for (const char* option : {"train", "questions", "sealed"}) {
    EXPECT_EQ(Stored("d", option), Stored("c", option)) << option;
  }
  EXPECT_THAT(Stored("d", "heldout"), HasSubstr(secret + " say"));
  EXPECT_FALSE(Trained("3", "public"));
}

TEST_F(CloneTest, TwoBaseModelsAreComparedOnTheSameQuestions) {
  Search("train: train.jsonl, questions: questions.csv, score: [accuracy]",
         "retrain: false, ");
  // A model that knows the answers already.
  const Path taught = folder_.path() / "taught";
  ASSERT_EQ(Temper({"export", "1", taught}).code, 0);
  Submit("{steps: 0}", {"--wait"});
  const Json clone = Temper({"campaign", "clone", "c", "d", "--set",
                             "model=" + taught.string(), "--json"})
                         .json();
  ASSERT_EQ(clone["prs"].size(), 3U) << clone;
  EXPECT_EQ(clone["prs"][0]["rescores"], false);
  ASSERT_EQ(Temper({"wait", "4", "6"}).code, 0);
  EXPECT_TRUE(Trained("4", "public"));
  const Json comparison = Temper({"compare", "3", "6", "--json"}).json();
  EXPECT_EQ(comparison["verdict"], "better") << comparison;
  EXPECT_EQ(comparison["pairs"], 48);
  EXPECT_EQ(comparison["campaigns_differ"], Json::array({"model"}));
  EXPECT_NEAR(
      comparison["difference"],
      Runs("1")[1]["score"].get<double>() - Runs("3")[1]["score"].get<double>(),
      0.0015);
}

TEST_F(CloneTest, WeightsThatAreDamagedOrGoneAreTrainedAgain) {
  Search("train: train.jsonl, questions: questions.csv");
  const Path store = home() / kWeightStoreFolder;
  RemoveAll(store / WeightsName(Runs("1")[0]["run"], 1));
  ASSERT_OK(WriteFile(
      store / WeightsName(Runs("2")[0]["run"], 1) / "adapter_config.json",
      "{}"));
  Clone({});
  EXPECT_THAT(Temper({"logs", "4"}).out,
              HasSubstr("stored weights cannot be used"));
  for (const auto& [copy, original] :
       {std::pair("3", "1"), std::pair("4", "2")}) {
    EXPECT_TRUE(Trained(copy, "public"));
    EXPECT_EQ(Runs(copy)[0]["score"], Runs(original)[0]["score"]);
  }
}

}  // namespace
}  // namespace temper
