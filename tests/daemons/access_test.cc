// Every door, with every key and with none.

#include "absl/strings/match.h"
#include "common/base/digest.h"
#include "common/net/rpc.h"
#include "common/run/data_files.h"
#include "common/spec/campaign_file.h"
#include "common/spec/task_options.h"
#include "coordinator/web/site.h"
#include "grpcpp/generic/generic_stub.h"
#include "tests/daemons/puppet_fleet.h"
#include "tests/support/certificate.h"
#include "worker/daemon/link.h"

namespace temper {
namespace {

using testing::HasSubstr;
using testing::Not;

// Sends one message, and gives the status and the first reply's bytes.
std::pair<absl::Status, std::string> Knock(const Endpoint& endpoint,
                                           const std::string& method,
                                           const std::string& bytes = "") {
  grpc::GenericStub stub(net::OpenChannel(endpoint));
  grpc::CompletionQueue queue;
  const auto context = net::CallContext(endpoint, absl::Minutes(1));
  const auto call = stub.PrepareCall(context.get(), method, &queue);
  const auto await = [&] {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  };
  const grpc::Slice slice(bytes);
  call->StartCall(&queue);
  await();
  call->WriteLast(grpc::ByteBuffer(&slice, 1), {}, &queue);
  await();
  std::string first;
  grpc::ByteBuffer reply;
  for (call->Read(&reply, &queue); await(); call->Read(&reply, &queue)) {
    grpc::Slice whole;
    if (first.empty() && reply.DumpToSingleSlice(&whole).ok()) {
      first.assign(whole.begin(), whole.end());
    }
  }
  grpc::Status status;
  call->Finish(&status, &queue);
  await();
  queue.Shutdown();
  await();
  return {net::FromGrpc(status), first};
}

class AccessTest : public PuppetFleet {
 protected:
  // A token for each role, by its letter in the tables, and for none.
  std::map<char, std::string> Keys() {
    std::map<char, std::string> keys = {{'v', Token("v", "viewer")},
                                        {'s', Token("s", "submitter")},
                                        {'a', Token("a", "admin")},
                                        {'w', Token("w", "worker")},
                                        {'h', Token("h", "heldout-worker")},
                                        {'-', ""},
                                        {'x', "not-a-token"},
                                        {'r', Token("revoked", "admin")}};
    EXPECT_EQ(Temper({"token", "revoke", "revoked"}).code, 0);
    return keys;
  }

  Endpoint With(const std::string& token) const {
    return {*ReadFile(home() / kAddressFile), token};
  }
};

TEST_F(AccessTest, EveryRpcAdmitsJustItsRoles) {
  std::map<std::string, std::string> table = {{"CreateCampaign", "a"},
                                              {"CloseCampaign", "a"},
                                              {"PauseCampaign", "a"},
                                              {"Unseal", "a"},
                                              {"Place", "a"},
                                              {"DrainWorker", "a"},
                                              {"CreateToken", "a"},
                                              {"ListTokens", "a"},
                                              {"RevokeToken", "a"},
                                              {"Backup", "a"},
                                              {"ProbeLauncher", "a"},
                                              {"AddNote", "sa"},
                                              {"GetSource", "sa"},
                                              {"ListIdeas", "vsa"},
                                              {"GetLineage", "vsa"},
                                              {"ListHeads", "vsa"},
                                              {"ListLaunches", "vsa"},
                                              {"Submit", "sa"},
                                              {"Cancel", "sa"},
                                              {"Retry", "sa"},
                                              {"Prioritize", "sa"},
                                              {"Replicate", "sa"},
                                              {"CreateStudy", "sa"},
                                              {"RegisterHypothesis", "sa"},
                                              {"GetWeights", "sa"},
                                              {"ListCampaigns", "vsa"},
                                              {"GetCampaign", "vsa"},
                                              {"GetPr", "vsa"},
                                              {"ListPrs", "vsa"},
                                              {"GetBoard", "vsa"},
                                              {"ListQueue", "vsa"},
                                              {"ListWorkers", "vsa"},
                                              {"ListEvents", "vsa"},
                                              {"ReadLog", "vsa"},
                                              {"Compare", "vsa"},
                                              {"ListStudies", "vsa"},
                                              {"ListHypotheses", "vsa"},
                                              {"GetServer", "vsawh"},
                                              {"Sync", "wh"},
                                              {"PutData", "a"},
                                              {"EditCampaign", "a"},
                                              {"GetCampaignSource", "a"},
                                              {"ReadData", "a"},
                                              {"CloneCampaign", "a"},
                                              {"DeleteCampaign", "a"},
                                              {"GetStoredWeights", "wh"},
                                              {"GetData", "wh"},
                                              {"PutWeights", "wh"}};
  Start();
  const auto keys = Keys();
  for (const auto* file : {v1::SubmitRequest::descriptor()->file(),
                           v1::SyncRequest::descriptor()->file()}) {
    ASSERT_EQ(file->service_count(), 1);
    for (int m = 0; m < file->service(0)->method_count(); ++m) {
      const std::string name(file->service(0)->method(m)->name());
      const auto row = table.extract(name);
      ASSERT_TRUE(row) << name << " has no row";
      for (const auto& [letter, token] : keys) {
        const absl::Status status =
            Knock(With(token),
                  absl::StrCat("/", file->service(0)->full_name(), "/", name))
                .first;
        const bool known = absl::StrContains("vsawh", letter);
        EXPECT_FALSE(absl::IsUnimplemented(status) ||
                     absl::IsUnavailable(status))
            << name;
        EXPECT_EQ(absl::IsUnauthenticated(status), !known)
            << name << " " << letter;
        EXPECT_EQ(absl::StrContains(status.message(), "this needs the"),
                  known && !absl::StrContains(row.mapped(), letter))
            << name << " " << letter;
      }
    }
  }
  EXPECT_TRUE(table.empty());
}

TEST_F(AccessTest, EveryRouteAdmitsJustItsRoles) {
  const std::map<std::string, std::string> table = {
      {"/", "vsawh-xr"},         {"/healthz", "vsawh-xr"},
      {"/metrics", "vsa"},       {"/api/status", "vsa"},
      {"/api/board", "vsa"},     {"/api/prs", "vsa"},
      {"/api/pr", "vsa"},        {"/api/log", "vsa"},
      {"/api/fleet", "vsa"},     {"/api/ideas", "vsa"},
      {"/api/tree", "vsa"},      {"/api/settings", "vsa"},
      {"/api/curves", "vsa"},    {"/api/compare", "vsa"},
      {"/api/importance", "vsa"}};
  Start("", {"--http-token"});
  Submit("{lr: 1, steps: 1}");
  const auto keys = Keys();
  ASSERT_EQ(coordinator::Site::Paths().size(), table.size());
  for (const std::string& path : coordinator::Site::Paths()) {
    ASSERT_TRUE(table.contains(path)) << path << " has no row";
    for (const auto& [letter, token] : keys) {
      const int expected = absl::StrContains(table.at(path), letter) ? 200
                           : absl::StrContains("wh", letter)         ? 403
                                                                     : 401;
      EXPECT_EQ(HttpGet(Url(path) + "?pr=1&a=1&b=1", token).status, expected)
          << path << " " << letter;
    }
    EXPECT_EQ(HttpGet(Url(path), keys.at('a'), {}, "", "DELETE").status, 405);
  }
}

TEST_F(AccessTest, WithoutATokenThePageAnswersOnlyToLoopbacksOwnNames) {
  Start();
  EXPECT_EQ(HttpGet(Url("/api/board"), "", {}, "Host: localhost:80").status,
            200);
  EXPECT_EQ(HttpGet(Url("/api/board"), "", {}, "Host: board.example").status,
            403);
  EXPECT_EQ(
      HttpGet(Url("/%2e%2e/examples/matching-game/practice/hot.yaml")).status,
      404);
}

TEST_F(AccessTest, HealthAndReflectionNeedNoToken) {
  Start();
  EXPECT_EQ(Knock(With(""), "/grpc.health.v1.Health/Check").second,
            "\x08\x01");  // SERVING
  // Field 7 asks for the list of services.
  EXPECT_THAT(Knock(With(""),
                    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
                    std::string("\x3a\x00", 2))
                  .second,
              HasSubstr("temper.v1.ClientService"));
}

TEST_F(AccessTest, ASubmitterIsItsTokenAndChangesOnlyItsOwnPrs) {
  Start();
  const std::string first = token_ = Token("first");
  EXPECT_EQ(Temper({"show", Submit("{lr: 1, steps: 1}", {"--author", "second"}),
                    "--json"})
                .json()["author"],
            "first");
  EXPECT_THAT(Temper({"priority", "1", "5"}).errors,
              HasSubstr("only an admin"));
  EXPECT_EQ(Temper({"priority", "1", "-5"}).code, 0);
  token_ = Token("second");
  for (const char* command : {"cancel", "retry", "replicate"}) {
    EXPECT_THAT(Temper({command, "1"}).errors, HasSubstr("PR 1 is first's"));
  }
  token_ = first;
  EXPECT_EQ(Temper({"cancel", "1"}).code, 0);
  for (const std::string& name : ListFolder(home() / kStoreFolder)) {
    EXPECT_FALSE(absl::StrContains(
        ReadFile(home() / kStoreFolder / name).value_or(""), first));
  }
}

TEST_F(AccessTest, APlainWorkerGetsNoSecretEvenUnderAnothersId) {
  folder_.Write("secret.yaml", "SECRET-PANEL");
  Start("options: {secret_panel: secret.yaml}");
  const daemon::Link plain(With(Token("plain", "worker")));
  const daemon::Link trusted(With(Token("trusted", "heldout-worker")));
  v1::SyncRequest request;
  request.set_worker("one");
  const v1::SyncResponse open = plain.Sync(request).value();
  EXPECT_EQ(open.start(0).job().split(), v1::SPLIT_PUBLIC);
  EXPECT_THAT(open.SerializeAsString(), Not(HasSubstr("SECRET-PANEL")));
  request.set_worker("two");
  const v1::SyncResponse secret = trusted.Sync(request).value();
  EXPECT_THAT(secret.SerializeAsString(), HasSubstr("SECRET-PANEL"));
  EXPECT_TRUE(absl::IsPermissionDenied(plain.Sync(request).status()));

  // After a restart the coordinator has forgotten whose id it was.
  KillCoordinator();
  StartCoordinator();
  ASSERT_TRUE(Eventually([&] { return plain.Sync(request).ok(); }));
  EXPECT_TRUE(plain.Sync(request)->start().empty());
  *request.add_reports()->mutable_attempt() = secret.start(0).attempt();
  request.mutable_reports(0)->mutable_result()->mutable_outcome()->set_failure(
      v1::FAILURE_REFUSED);
  ASSERT_OK(plain.Sync(request));
  EXPECT_EQ(Admin().GetCampaign("")->base_runs(1).state(),
            v1::RUN_STATE_RUNNING);
}

TEST_F(AccessTest, AWorkerGetsOnlyTheDataOfItsOwnAttemptsSplit) {
  StartCoordinator();
  v1::Campaign campaign =
      spec::ParseCampaign(
          FileOf("{task: questions, options: {score: accuracy}}"),
          spec::BuiltInTasks(), absl::Now())
          .value();
  campaign.mutable_model()->set_content_hash("no model is needed");
  for (const char* option :
       {"train", "questions", "heldout", "sealed", "withheld"}) {
    run::DataWriter writer = run::DataWriter::In(folder_.path()).value();
    ASSERT_OK(writer.Write(option));
    *(*campaign.mutable_options())[option].mutable_data() =
        writer.Finish().value();
  }
  v1::CreateCampaignRequest early;
  *early.mutable_campaign() = campaign;
  EXPECT_THAT(Admin().Call<v1::CreateCampaignResponse>(early),
              IsRefused("PutData has not stored"));
  EXPECT_THAT(
      Admin().CreateCampaign(campaign, folder_.path())->SerializeAsString(),
      Not(HasSubstr(Sha256Hex("heldout"))));

  const daemon::Link plain(With(Token("plain", "worker")));
  const daemon::Link trusted(With(Token("trusted", "heldout-worker")));
  v1::SyncRequest request;
  request.set_worker("one");
  const v1::Assignment open = plain.Sync(request)->start(0);
  request.set_worker("two");
  const v1::Assignment secret = trusted.Sync(request)->start(0);
  const auto readable = [](const daemon::Link& link,
                           const v1::Assignment& assignment) {
    std::string all;
    for (const char* option :
         {"train", "questions", "heldout", "sealed", "withheld"}) {
      all +=
          link.GetData(assignment.attempt(), Sha256Hex(option)).value_or("-");
    }
    return all;
  };
  EXPECT_EQ(readable(plain, open), "trainquestions---");
  EXPECT_EQ(readable(plain, secret), "-----");
  EXPECT_EQ(readable(trusted, secret), "train-heldout--");
}

TEST_F(AccessTest, OneTokensFloodIsRefusedAndOthersGoOn) {
  Start("", {"--rate-limit=0.2"});
  const Endpoint flooder = With(Token("flooder"));
  absl::Status status;
  for (int call = 0; call < 50 && status.ok(); ++call) {
    status = Knock(flooder, "/temper.v1.ClientService/GetBoard").first;
  }
  EXPECT_THAT(status.message(), HasSubstr("the limit is 0.2 a second"));
  token_ = Token("other");
  EXPECT_EQ(Temper({"board"}).code, 0);
}

TEST_F(AccessTest, BothPortsSpeakTls) {
  const Path certificate = folder_.path() / "certificate.pem";
  const Path key = folder_.path() / "key.pem";
  WriteCertificate(certificate, key);
  Start();  // For a port that is known to be free.
  const std::string address = "127.0.0.1:" + port_;
  KillCoordinator();
  StartCoordinator({"--tls-cert", certificate, "--tls-key", key});
  const auto worker =
      StartWorker("w", {"TEMPER_SERVER=tls://" + address,
                        "TEMPER_CA=" + certificate.string(),
                        "TEMPER_TOKEN=" + Token("far", "heldout-worker")});
  EXPECT_EQ(Submit("{lr: 1, steps: 1}", {"--wait"}), "1");
  const std::string token = Token("v", "viewer");
  EXPECT_THAT(Temper({"token", "create", "agent"}).out,
              HasSubstr("TEMPER_SERVER=tls://" + address + "\n"));
  EXPECT_THAT(
      client::Connection({address, token}).ListQueue().status().message(),
      HasSubstr("start TEMPER_SERVER with tls://"));
  EXPECT_THAT(client::Connection({"tls://" + address, token})
                  .ListQueue()
                  .status()
                  .message(),
              HasSubstr("TEMPER_CA"));
  EXPECT_THAT(Url("/"), testing::StartsWith("https://"));
  EXPECT_EQ(HttpGet(Url("/api/board"), "", certificate).status, 200);
  EXPECT_EQ(HttpGet("http" + Url("/api/board").substr(5)).status, 0);
}

TEST_F(AccessTest, ListeningBeyondLoopbackInTheClearNeedsAFlag) {
  for (const char* flag : {"--host", "--http-host"}) {
    const Output refused = Temper({"up", flag, "0.0.0.0"});
    EXPECT_EQ(refused.code, 2);
    EXPECT_THAT(refused.errors, HasSubstr("--insecure"));
  }
}

}  // namespace
}  // namespace temper
