#include "tests/simulator/simulation.h"

#include <cstdio>

#include "absl/strings/str_format.h"
#include "common/api/names.h"
#include "common/base/status.h"
#include "coordinator/service/call.h"
#include "coordinator/service/worker_service.h"
#include "tests/simulator/promise.h"
#include "tests/simulator/sim_worker.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/testing.h"

namespace temper::coordinator {
namespace {

constexpr int kStormSteps = 300;
constexpr int kMostCalmRounds = 400;

// A coordinator without its ports.
struct Server {
  Server(std::unique_ptr<Ledger> opened, WeightStore& weight_store,
         const std::vector<v1::TaskSpec>& tasks)
      : ledger(std::move(opened)),
        worker_service(*ledger, weight_store),
        service{*ledger, weight_store, tasks} {}

  std::unique_ptr<Ledger> ledger;
  WorkerService worker_service;
  ServiceContext service;
};

class Simulation {
 public:
  Simulation(uint64_t seed, bool trace, Tally& tally)
      : random_(seed), trace_(trace), tally_(tally) {
    tasks_[0].set_has_base_model(random_.Below(2) == 0);
    for (const char* name : {"a", "b"}) {
      workers_.emplace_back(Caller{name, v1::ROLE_HELDOUT_WORKER});
    }
    workers_.emplace_back(Caller{"plain", v1::ROLE_WORKER});
    workers_.resize(1 + random_.Below(3), workers_[0]);
  }

  absl::Status Run() {
    RETURN_IF_ERROR(Boot());
    v1::CreateCampaignRequest create;
    create.mutable_campaign()->set_name("c");
    create.mutable_campaign()->mutable_task()->set_name("line");
    create.mutable_campaign()->set_finalists(2);
    create.mutable_campaign()->set_sealed_runs(3);
    if (tasks_[0].has_base_model()) {
      create.mutable_campaign()->mutable_model()->set_content_hash("h");
    }
    RETURN_IF_ERROR(Ask<v1::CreateCampaignResponse>(create).status());
    for (int i = 0; i < kStormSteps; ++i) RETURN_IF_ERROR(Checked(StormStep()));
    return Calm();
  }

 private:
  // Delivers a request. Its argument says whether the reply gets back.
  using Message = std::function<absl::Status(bool)>;

  bool OneIn(int n) { return random_.Below(n) == 0; }

  void Note(const std::string& what, const std::string& detail = "") {
    ++tally_[what];
    if (trace_) absl::PrintF("%4d  %s %s\n", step_, what, detail);
  }

  absl::Status Checked(const absl::Status& acted) {
    const absl::Status status =
        acted.ok() ? promise_.Check(*server_->ledger, uncertain_) : acted;
    if (server_ && server_->ledger->health().ok()) uncertain_ = false;
    return Annotate(status, absl::StrCat("step ", step_++));
  }

  absl::Status Boot() {
    ASSIGN_OR_RETURN(auto store,
                     Store::Open(folder_.path() / "store", disk_.env()));
    ASSIGN_OR_RETURN(auto ledger, Ledger::Open(std::move(store), clock_, {}));
    server_.emplace(std::move(ledger), weight_store_, tasks_);
    return absl::OkStatus();
  }

  template <typename Response, typename Request>
  absl::StatusOr<Response> Ask(const Request& request) {
    Response response;
    RETURN_IF_ERROR(Serve(Call(server_->service, {"admin", v1::ROLE_ADMIN}),
                          request, response));
    return response;
  }

  // The network: a message may be lost, lose its reply, come late, or come
  // again.
  absl::Status Send(const Message& message) {
    if (OneIn(6)) {
      Note("message held back or repeated");
      in_flight_.push_back(message);
    }
    const int fate = random_.Below(12);
    if (fate < 2) Note(fate == 0 ? "request lost" : "reply lost");
    return fate == 0 ? absl::OkStatus() : message(fate > 1);
  }

  Message SyncOf(SimWorker& worker, const v1::SyncRequest& request) {
    return [this, &worker, request](bool answered) {
      v1::SyncResponse reply;
      if (!server_->worker_service
               .Sync(worker.caller(), request, reply, [] { return true; })
               .ok()) {
        return absl::OkStatus();
      }
      if (trace_) Note("sync", request.ShortDebugString());
      if (answered && !request.leaving()) worker.TakeReply(request, reply);
      return promise_.CheckReply(worker.caller(), request, reply);
    };
  }

  template <typename Response, typename Request>
  Message Order(const char* what, Request request, int revives = 0) {
    request.set_request_id(absl::StrCat(step_));
    return [=, this](bool) {
      if (revives != 0) promise_.AllowRevival(revives);
      const auto reply = Ask<Response>(request);
      if (reply.ok()) Note(what, request.ShortDebugString());
      if constexpr (std::is_same_v<Request, v1::SubmitRequest>) {
        if (reply.ok()) {
          promise_.NoteAccepted(reply->pr().number(), reply->pr().hash());
        }
      }
      return absl::OkStatus();
    };
  }

  template <typename Request>
  static Request About(int pr) {
    Request request;
    request.set_pr(pr);
    return request;
  }

  Message ClientCall() {
    const int pr = 1 + random_.Below(6);
    const int kind = random_.Below(20);
    if (kind < 3) {
      return Order<v1::CancelResponse>("cancel", About<v1::CancelRequest>(pr));
    }
    if (kind < 7) {
      return Order<v1::RetryResponse>("retry", About<v1::RetryRequest>(pr), pr);
    }
    if (kind < 9) {
      auto request = About<v1::ReplicateRequest>(pr);
      request.set_runs(1);
      promise_.NoteReplicateAsked(pr, absl::StrCat(step_));
      return Order<v1::ReplicateResponse>("replicate", request, pr);
    }
    if (kind < 11) {
      v1::PauseCampaignRequest request;
      request.set_paused(OneIn(4));
      return Order<v1::PauseCampaignResponse>("pause or resume", request);
    }
    if (kind < 12 && step_ > kStormSteps / 3) {
      return Order<v1::CloseCampaignResponse>("close",
                                              v1::CloseCampaignRequest());
    }
    v1::SubmitRequest request;
    *request.mutable_recipe() =
        FileOf(absl::StrCat("{lr: 1, steps: ", 1 + random_.Below(8), "}"));
    request.set_author(OneIn(2) ? "x" : "y");
    return Order<v1::SubmitResponse>("submit", request);
  }

  absl::Status Mishap(SimWorker& worker) {
    switch (random_.Below(8)) {
      case 0:
        Note("power cut");
        disk_.CutPower();
        server_.reset();
        disk_.RestorePower();
        clock_.Advance(absl::Seconds(random_.Below(100)));
        return Boot();
      case 1: {
        Note("disk full");
        disk_.SetFull(true, OneIn(2));
        RETURN_IF_ERROR(Checked(
            OneIn(2) ? ClientCall()(true)
                     : SyncOf(worker, worker.NextCall(random_, false))(true)));
        disk_.SetFull(false);
        uncertain_ = true;
        clock_.Advance(absl::Seconds(2));
        return server_->ledger->Tick();
      }
      case 2:
      case 3:
        Note("worker killed");
        worker.Restart();
        return absl::OkStatus();
      case 4:
        Note("worker leaves");
        return Send(SyncOf(worker, worker.Leave()));
      default:
        Note("pause past a lease");
        clock_.Advance(absl::Seconds(25 + random_.Below(20)));
        return absl::OkStatus();
    }
  }

  absl::Status StormStep() {
    SimWorker& worker = workers_[random_.Below(workers_.size())];
    const int kind = random_.Below(100);
    if (kind < 55) return Send(SyncOf(worker, worker.NextCall(random_, false)));
    if (kind < 68) return Send(ClientCall());
    if (kind < 73) return Mishap(worker);
    if (kind < 88 || in_flight_.empty()) {
      clock_.Advance(absl::Seconds(random_.Below(5)));
      return server_->ledger->Tick();
    }
    Note("late message");
    std::swap(in_flight_[random_.Below(in_flight_.size())], in_flight_.back());
    const Message late = in_flight_.back();
    in_flight_.pop_back();
    return late(false);
  }

  // With no more faults, and an admin who retries what the final waits for,
  // everything must end.
  absl::Status Calm() {
    RETURN_IF_ERROR(
        Ask<v1::PauseCampaignResponse>(v1::PauseCampaignRequest()).status());
    RETURN_IF_ERROR(
        Ask<v1::CloseCampaignResponse>(v1::CloseCampaignRequest()).status());
    for (SimWorker& worker : workers_) worker.Restart();
    for (int round = 0; round < kMostCalmRounds; ++round) {
      for (SimWorker& worker : workers_) {
        RETURN_IF_ERROR(
            Checked(SyncOf(worker, worker.NextCall(random_, true))(true)));
      }
      clock_.Advance(absl::Seconds(5));
      RETURN_IF_ERROR(Checked(server_->ledger->Tick()));
      if (server_->ledger->Read(Promise::IsKept)) return absl::OkStatus();
      const int stuck = server_->ledger->Read([](const State& state) {
        for (const auto& [id, run] : state.runs()) {
          if (run.origin() == v1::ORIGIN_FINAL && api::IsParked(run)) {
            return run.pr();
          }
        }
        return 0;
      });
      if (stuck != 0) {
        RETURN_IF_ERROR(Checked(Order<v1::RetryResponse>(
            "retry", About<v1::RetryRequest>(stuck), stuck)(true)));
      }
    }
    return absl::InternalError(
        "the faults ended, and a run or the final never did");
  }

  Random random_;
  bool trace_;
  Tally& tally_;
  int step_ = 0;
  bool uncertain_ = false;
  TempFolder folder_;
  FakeClock clock_;
  FaultyDisk disk_{/*in_memory=*/true};
  std::vector<v1::TaskSpec> tasks_ = {LineTaskSpec()};
  WeightStore weight_store_{folder_.path() / "weights", 0};
  std::optional<Server> server_;
  std::vector<SimWorker> workers_;
  std::vector<Message> in_flight_;
  Promise promise_;
};

}  // namespace

absl::Status Simulate(uint64_t seed, bool trace, Tally& tally) {
  return Simulation(seed, trace, tally).Run();
}

}  // namespace temper::coordinator
