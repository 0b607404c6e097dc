// A coordinator that is killed, crowded or flooded.
#include <future>

#include "common/base/limits.h"
#include "common/base/random.h"
#include "coordinator/web/gauges.h"
#include "tests/daemons/puppet_fleet.h"
#include "worker/daemon/link.h"

namespace temper {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::Pair;
using CoordinatorFaults = PuppetFleet;

TEST_F(CoordinatorFaults, ARepeatedRequestChangesNothingMore) {
  Start();
  client::Connection admin = Admin();
  ASSERT_OK(Send(admin, "{lr: 0.1, steps: 1}", "first"));
  auto cancel = client::About<v1::CancelRequest>(1);
  cancel.set_request_id("second");
  ASSERT_OK(admin.Call<v1::CancelResponse>(cancel));
  ASSERT_EQ(Temper({"retry", "1"}).code, 0);
  KillCoordinator();
  StartCoordinator();
  const v1::SubmitResponse again =
      Send(admin, "{lr: 0.1, steps: 1}", "first").value();
  EXPECT_TRUE(again.pr().number() == 1 && !again.duplicate());
  EXPECT_EQ(admin.Call<v1::CancelResponse>(cancel).value().pr().state(),
            v1::PR_STATE_QUEUED);
  EXPECT_THAT(Send(admin, "{lr: 0.2, steps: 1}", "first"),
              IsRefused("used for another request"));
}

TEST_F(CoordinatorFaults, TwelveSpellingsOfOneRecipeAtOnceMakeOnePr) {
  Start();
  std::vector<std::unique_ptr<Subprocess>> clients;
  const char* rates[] = {"1e-4", "0.0001", "1.0E-4", "\"10e-5\""};
  const char* forms[] = {"{lr: %s, steps: 1000}", "steps: 1e3\nlr: %s\n",
                         "{Steps: 1_000, batch_size: 16, lr: %s}"};
  for (int i = 0; i < 12; ++i) {
    std::string recipe = forms[i % 3];
    const std::string name = absl::StrCat("client", i);
    const Path file = folder_.Write(
        name + ".yaml", recipe.replace(recipe.find("%s"), 2, rates[i % 4]));
    clients.push_back(
        Spawn({"temper", "submit", file, "--author", name}, name));
  }
  for (const auto& client : clients) {
    ASSERT_EQ(client->Wait(absl::Minutes(1)), 0);
  }
  const std::string author = PrNow(1).author();
  for (int i = 0; i < 12; ++i) {
    const std::string name = absl::StrCat("client", i);
    EXPECT_THAT(*ReadFile(folder_.path() / (name + ".out")),
                HasSubstr(name == author ? "Submitted PR 1"
                                         : "PR 1, by " + author + ","));
  }
  EXPECT_EQ(Admin().ListQueue()->total(), 3);
}

TEST_F(CoordinatorFaults, EveryAcknowledgedPrSurvivesRandomKillsAndCompletes) {
  Start();
  const auto first = StartWorker("first");
  const auto second = StartWorker("second");
  // They read the address as they start, and each restart removes it for a
  // moment.
  ASSERT_TRUE(Eventually([&] {
    return Temper({"workers", "--json"}).json()["workers"].size() == 2;
  }));
  std::atomic<int> sent = 0;
  auto numbers = std::async(std::launch::async, [&, admin = Admin()]() mutable {
    std::vector<int> acknowledged;
    while (sent < 200) {
      const auto reply =
          Send(admin, absl::StrCat("{lr: 1, steps: ", ++sent, "}"));
      acknowledged.push_back(
          reply.ok() && !reply->duplicate() ? reply->pr().number() : 0);
    }
    return acknowledged;
  });
  Random random(6);
  for (int next = 10; next < 200; next += 10 + random.Below(30)) {
    for (int i = 0; i < 600'000 && sent < next; ++i) {
      absl::SleepFor(absl::Microseconds(100 + random.Below(900)));
    }
    KillCoordinator();
    StartCoordinator();
  }
  const std::vector<int> acknowledged = numbers.get();
  ASSERT_TRUE(QueueEmpties());
  const std::vector<v1::Pr> prs = Admin().ListPrs("").value();
  ASSERT_EQ(prs.size(), 200U);
  for (int i = 0; i < 200; ++i) {
    EXPECT_EQ(acknowledged[i], i + 1);
    EXPECT_TRUE(prs[i].recipe().steps() == i + 1 &&
                prs[i].state() == v1::PR_STATE_SCORED)
        << i;
  }
  EXPECT_THAT(CountEvents(v1::EVENT_KIND_RUN_SCORED),
              Each(Pair(testing::_, 1)));
}

TEST_F(CoordinatorFaults, CancelInEveryStateHoldsThroughARestart) {
  Start();
  auto worker = StartWorker();
  Submit("{lr: 1, steps: 1}", {"--wait"});
  Temper({"wait", Submit("{lr: 1, steps: 2, idea: diverge}")});
  worker->Stop(absl::Minutes(1));
  worker = StartWorker("plain", {"TEMPER_TOKEN=" + Token("plain", "worker")});
  Submit("{lr: 1, steps: 3}");
  ASSERT_TRUE(Eventually([&] { return PrNow(3).runs_size() == 2; }));
  CloseGate();
  Submit(kGated);
  ASSERT_TRUE(IsAtGate(4));
  Submit("{lr: 1, steps: 5}");
  // Queued, running, between its runs, cancelled already, failed and scored.
  for (const auto& [pr, code] :
       {std::pair("5", 0), {"4", 0}, {"3", 0}, {"3", 0}, {"2", 1}, {"1", 1}}) {
    EXPECT_EQ(Temper({"cancel", pr}).code, code) << pr;
  }
  const Json before = Temper({"list", "--json"}).json()["prs"];
  KillCoordinator();
  OpenGate();
  StartCoordinator();
  const auto trusted = StartWorker("trusted");
  Submit("{lr: 1, steps: 6}", {"--wait"});
  Json after = Temper({"list", "--json"}).json()["prs"];
  after.erase(5);
  EXPECT_EQ(after, before);
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(after[i]["state"], i == 0   ? "scored"
                                 : i == 1 ? "failed"
                                          : "cancelled");
  }
}

TEST_F(CoordinatorFaults, LongListsArePagedAndLargeInputIsRefusedPlainly) {
  Start();
  ASSERT_EQ(Temper({"campaign", "pause"}).code, 0);
  const daemon::Link link(*LocalEndpoint(home(), "worker"));
  client::Connection admin = Admin();
  // Each has 64 held-out runs: 20,000 runs in all.
  v1::SubmitRequest request;
  request.set_heldout_runs(kMaxHeldOutRuns);
  for (int pr = 1; pr <= 310; ++pr) {
    *request.mutable_recipe() =
        FileOf(absl::StrCat("{lr: 1, steps: ", pr, "}"));
    request.set_priority(1);
    ASSERT_OK(admin.Submit(request));
  }
  ASSERT_EQ(Temper({"campaign", "resume"}).code, 0);
  v1::SyncRequest sync;
  sync.set_worker("by-hand");
  // A first held-out run goes ahead, and the other 63 behind the public runs.
  for (int lowered = 0; lowered < 310;) {
    const v1::Assignment assignment = link.Sync(sync).value().start(0);
    if (assignment.job().split() == v1::SPLIT_HELDOUT &&
        !assignment.job().is_base()) {
      auto lower = client::About<v1::PrioritizeRequest>(++lowered);
      ASSERT_OK(admin.Call<v1::PrioritizeResponse>(lower));
    }
    sync.clear_reports();
    *sync.add_reports()->mutable_attempt() = assignment.attempt();
    sync.mutable_reports(0)->mutable_result()->mutable_outcome()->set_score(
        0.5);
    sync.mutable_reports(0)
        ->mutable_result()
        ->mutable_outcome()
        ->set_scorer_version(
            assignment.job().campaign().task().scorer_version());
  }
  size_t runs = 0;
  const std::vector<v1::Pr> prs = admin.ListPrs("").value();
  for (const v1::Pr& pr : prs) runs += pr.runs_size();
  EXPECT_EQ(runs, 310U * 65);
  EXPECT_THAT(Temper({"queue"}).out,
              testing::ContainsRegex("and 18[0-9]{3} more"));
  EXPECT_EQ(CountEvents(v1::EVENT_KIND_RUN_QUEUED).size(), runs + 2);

  const std::string huge = "title: " + std::string(5 << 20, 'x');
  EXPECT_THAT(Send(admin, huge), IsRefused("limit of 1024 KiB"));
  const Output refused = Temper({"submit", folder_.Write("huge.yaml", huge)});
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.errors, HasSubstr("limit of 1024 KiB"));
}

TEST_F(CoordinatorFaults, ALongLogArrivesWholeUpToItsLimit) {
  Start();
  const auto worker = StartWorker();
  Submit("{lr: 1, steps: 20000, idea: chatty}", {"--wait"});
  const std::string log = Temper({"logs", "1"}).out;
  EXPECT_EQ(log.size(), 20'000'000 + std::string("seed 1234\n").size());
  EXPECT_THAT(log.substr(log.size() - 10), testing::EndsWith("19999\n"));
  Submit("{lr: 1, steps: 70000, idea: chatty}");
  ASSERT_TRUE(Eventually([&] { return PrNow(2).runs(0).has_outcome(); }));
  EXPECT_THAT(Admin().ReadLog(PrNow(2).runs(0).id(), kMaxLogBytes)->data(),
              HasSubstr("its limit of 64 MiB"));
}

TEST_F(CoordinatorFaults, ASilentWatchOutlastsManyKeepalives) {
  Start();
  Endpoint endpoint = LocalEndpoint(home(), "admin").value();
  endpoint.keepalive = absl::Milliseconds(200);
  client::Connection watcher(
      endpoint);  // Not patient, so a dropped call would show.
  const absl::Time start = absl::Now();
  for (int call = 0; call < 2; ++call) {
    ASSERT_OK(watcher.ListEvents(-1, absl::Seconds(2)));
  }
  EXPECT_GT(absl::Now() - start, 6 * endpoint.keepalive);
}

TEST_F(CoordinatorFaults, ASecondCoordinatorIsRefusedTheHomeAndEitherPort) {
  Start();
  EXPECT_THAT(Temper({"up"}).errors, HasSubstr("already running"));
  const std::string page = Url("/");
  const std::string http_port =
      page.substr(page.rfind(':') + 1, page.size() - page.rfind(':') - 2);
  for (const auto& [port, other] : {std::pair(port_, std::string("0")),
                                    std::pair(std::string("0"), http_port)}) {
    const auto second = Spawn(
        {"/usr/bin/env", "TEMPER_HOME=" + (folder_.path() / "other").string(),
         SiblingProgram("temper-coordinator"), "--port", port, "--http-port",
         other},
        "second");
    EXPECT_EQ(second->Wait(absl::Minutes(1)), 1);
    EXPECT_THAT(*ReadFile(folder_.path() / "second.errors"),
                HasSubstr("cannot listen"));
  }
  EXPECT_EQ(Temper({"board"}).code, 0);
}

TEST_F(CoordinatorFaults, SeriesStayUnderTheCapWhateverTheFleet) {
  Start();
  ASSERT_EQ(Temper({"campaign", "pause"}).code, 0);
  const daemon::Link link(*LocalEndpoint(home(), "worker"));
  v1::SyncRequest request;
  request.add_reports();  // So that the call is not held.
  for (int gpu = 0; gpu < 64; ++gpu) {
    request.mutable_machine()->add_gpus()->set_used_bytes(1);
    request.mutable_machine()->mutable_gpus(gpu)->set_utilization(1);
  }
  for (int worker = 0; worker < 500; ++worker) {
    request.set_worker(absl::StrCat("w", worker));
    ASSERT_OK(link.Sync(request));
  }
  const std::string metrics = HttpGet(Url("/metrics")).body;
  EXPECT_THAT(metrics, HasSubstr("temper_workers{state=\"idle\"} 500\n"));
  // The rest of the cap is for boards, which tests/web/ fills.
  EXPECT_LT(std::ranges::count(metrics, '\n'),
            coordinator::kMaxSeries - coordinator::kCampaignsInMetrics *
                                          coordinator::kRowsInMetrics * 17);
}

}  // namespace
}  // namespace temper
