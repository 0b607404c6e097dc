// What is kept: backups, the first store format, and weights within a budget.
#include "absl/strings/str_join.h"
#include "common/base/digest.h"
#include "tests/daemons/puppet_fleet.h"
#include "worker/daemon/link.h"

namespace temper {
namespace {

using testing::HasSubstr;
using BackupTest = PuppetFleet;

TEST_F(BackupTest, ABackupOfABusyCoordinatorRestoresAndGoesOn) {
  Start();
  auto worker = StartWorker();
  const std::string agent = Token("agent");
  Submit("{lr: 0.7, steps: 1}", {"--wait"});
  CloseGate();
  Submit(kGated);
  ASSERT_TRUE(IsAtGate(2));
  const Path backup = folder_.path() / "backup";
  ASSERT_EQ(Temper({"backup", backup, "--json"}).json()["weights"], 1);
  Submit("{lr: 0.9, steps: 1}");
  EXPECT_THAT(Temper({"restore", backup, "--force"}).errors,
              HasSubstr("stop the coordinator first"));
  KillCoordinator();
  EXPECT_THAT(Temper({"restore", backup}).errors, HasSubstr("--force"));
  const std::string current = *ReadFile(backup / "store/CURRENT");
  folder_.Write("backup/store/CURRENT", "damaged");
  EXPECT_THAT(Temper({"restore", backup, "--force"}).errors,
              HasSubstr("CURRENT is damaged; nothing was changed"));
  folder_.Write("backup/store/CURRENT", current);
  EXPECT_TRUE(Exists(Temper({"restore", backup, "--force", "--json"})
                         .json()["replaced"]
                         .get<std::string>()));

  StartCoordinator();
  OpenGate();
  token_ = agent;
  ASSERT_EQ(Temper({"wait", "2"}).code, 0);
  EXPECT_EQ(Temper({"list", "--json"}).json()["prs"].size(), 2U);
  ASSERT_EQ(Temper({"export", "1", folder_.path() / "out"}).code, 0);
  EXPECT_THAT(*ReadFile(folder_.path() / "out/model"),
              testing::EndsWith("0.700"));
}

TEST_F(BackupTest, ARestoreUndoesNoRevocationAndNamesTheTokens) {
  Start();
  const std::string leaked = Token("leaked");
  const std::string kept = Token("kept");
  const Path backup = folder_.path() / "backup";
  ASSERT_EQ(Temper({"backup", backup}).code, 0);
  ASSERT_EQ(Temper({"token", "revoke", "leaked"}).code, 0);
  KillCoordinator();
  EXPECT_THAT(Temper({"restore", backup, "--force"}).out,
              testing::AllOf(HasSubstr("leaked"), HasSubstr("kept")));
  StartCoordinator();
  token_ = kept;
  EXPECT_EQ(Temper({"list"}).code, 0);
  token_ = leaked;
  EXPECT_THAT(Temper({"list"}).errors, HasSubstr("revoked"));
}

// Whether `found` has everything that `expected` has. It may have more fields.
// `changed` has, by `where` and path, what the changelog says has changed
// since: the new value, or null for a field that is gone.
void ExpectAllOf(const Json& expected, const Json& found,
                 const std::string& where, const Json& changed) {
  const Json had = expected.flatten();
  const Json has = found.flatten();
  for (const auto& [path, was] : had.items()) {
    const Json value = changed.value(where + path, was);
    if (value.is_null() && !was.is_null()) {
      EXPECT_FALSE(has.contains(path)) << where << path;
      continue;
    }
    ASSERT_TRUE(has.contains(path)) << where << path;
    if (value.is_number_float()) {
      EXPECT_NEAR(has[path].get<double>(), value.get<double>(),
                  path.ends_with("chance_best") ? 0.03 : 1e-6)
          << where << path;
    } else if (path.find("/conclusions/") == std::string::npos) {
      EXPECT_EQ(has[path], value) << where << path;
    }
  }
}

class FormatTest : public BackupTest,
                   public testing::WithParamInterface<const char*> {};

// Never make a fixture again: it stands for what users have stored.
TEST_P(FormatTest, OpensWhole) {
  const Path fixture = FixturePath(GetParam());
  ASSERT_EQ(Temper({"restore", fixture / "backup"}).code, 0);
  StartCoordinator();
  const Json expected = ReadJsonObject(fixture / "expected.json").value();
  ASSERT_GE(expected["outputs"].size(), 8U);
  for (const Json& entry : expected["outputs"]) {
    ExpectAllOf(
        entry["output"], Temper(entry["command"]).json(),
        absl::StrJoin(entry["command"].get<std::vector<std::string>>(), " "),
        ReadJsonObject(fixture / "changed.json").value());
  }
  token_ = expected["submitter_token"];
  EXPECT_EQ(Temper({"export", "1", folder_.path() / "out"}).code, 0);
}

INSTANTIATE_TEST_SUITE_P(Each, FormatTest,
                         testing::Values("format-1", "format-2", "format-3"),
                         [](const auto& each) {
                           return std::string(each.param).substr(7);
                         });

TEST_F(BackupTest, OverBudgetTheWorstPrsLoseTheirWeightsAndTheLeadersNever) {
  Start("{replicate_share: 0, finalists: 2}", {"--weights-budget=3.5e-6"});
  const auto worker = StartWorker();
  for (const char* score : {"0.9", "0.1", "0.5", "0.3", "0.7"}) {
    Submit(absl::StrCat("{steps: 1, lr: ", score, "}"), {"--wait"});
  }
  const auto kept = [&] {
    std::string prs;
    for (const char* pr : {"1", "2", "3", "4", "5"}) {
      RemoveAll(folder_.path() / "out");
      if (Temper({"export", pr, folder_.path() / "out"}).code == 0) prs += pr;
    }
    return prs;
  };
  EXPECT_TRUE(Eventually([&] { return kept() == "135"; })) << kept();
  KillCoordinator();
  StartCoordinator({"--weights-budget=0"});
  EXPECT_TRUE(Eventually([&] { return kept() == "15"; })) << kept();
  EXPECT_THAT(Temper({"export", "2", folder_.path() / "other"}).errors,
              HasSubstr("made way"));
}

TEST_F(BackupTest, WeightsAreLinkedWhereADiskIsSharedAndSentWhereNot) {
  Start();
  auto worker = StartWorker();
  ASSERT_TRUE(QueueEmpties());
  worker->Stop(absl::Minutes(1));
  Submit("{lr: 1, steps: 1}");
  const daemon::Link link(*LocalEndpoint(home(), "worker"));
  v1::SyncRequest request;
  request.set_worker("by-hand");
  v1::Assignment assignment = link.Sync(request).value().start(0);
  const Path file = folder_.Write("trained/model", std::string(3 << 20, 'w'));
  for (const bool shared : {true, false}) {
    if (!shared) assignment.set_inbox(folder_.path() / "on-another-machine");
    ASSERT_OK(link.PutWeights(assignment, file.parent_path(),
                              *ChecksumsOf(file.parent_path(), {"model"}),
                              false));
    const Path stored = home() / kWeightStoreFolder /
                        WeightsName(assignment.attempt().run(), 1) / "model";
    EXPECT_EQ(std::filesystem::equivalent(file, stored), shared);
    EXPECT_TRUE(*ReadFile(stored) == *ReadFile(file));
  }
  v1::Report& report = *request.add_reports();
  *report.mutable_attempt() = assignment.attempt();
  report.set_log("changed on its way");
  report.set_log_crc32c(Crc32c("as it was sent"));
  EXPECT_TRUE(absl::IsDataLoss(link.Sync(request).status()));
}

}  // namespace
}  // namespace temper
