// What the coordinator costs, through real gRPC and synced RocksDB, with runs
// that only sleep.
//
//   bench-fleet FOLDER throughput   1,000 one-second runs on 16 real daemons
//   bench-fleet FOLDER scale        1,000 workers, with 10,000 and 100,000 PRs

#include <algorithm>
#include <cstdio>
#include <thread>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/connection.h"
#include "common/base/clock.h"
#include "common/base/random.h"
#include "common/base/subprocess.h"
#include "common/run/machine.h"
#include "common/spec/campaign_file.h"
#include "worker/daemon/link.h"

namespace temper {
namespace {

double SecondsSince(absl::Time start) {
  return absl::ToDoubleSeconds(absl::Now() - start);
}

absl::StatusOr<std::unique_ptr<Subprocess>> Spawn(
    const Path& home, std::vector<std::string> command) {
  command[0] = SiblingProgram(command[0]);
  return Subprocess::Start({.command = command,
                            .environment = {{"TEMPER_HOME", home},
                                            {"TEMPER_SERVER", ""},
                                            {"TEMPER_TOKEN", ""}},
                            .output = home.string() + ".log"});
}

absl::StatusOr<std::unique_ptr<Subprocess>> StartCoordinator(const Path& home) {
  RemoveAll(home / kAddressFile);
  ASSIGN_OR_RETURN(auto process, Spawn(home, {"temper-coordinator", "--port=0",
                                              "--http-port=0"}));
  while (!Exists(home / kAddressFile)) {
    if (process->Wait(absl::Milliseconds(5))) {
      return absl::InternalError("the coordinator stopped");
    }
  }
  return process;
}

absl::Status Submit(client::Connection& connection, int steps) {
  v1::SubmitRequest request;
  request.mutable_recipe()->set_name("sleep.yaml");
  request.mutable_recipe()->set_content(
      absl::StrCat("{lr: 1, steps: ", steps, "}"));
  return connection.Submit(request).status();
}

absl::Status AwaitWorkers(client::Connection& connection, int count) {
  for (int i = 0; i < 600; ++i) {
    ASSIGN_OR_RETURN(const auto list, connection.Call<v1::ListWorkersResponse>(
                                          v1::ListWorkersRequest()));
    if (list.workers_size() >= count) return absl::OkStatus();
    absl::SleepFor(absl::Milliseconds(200));
  }
  return absl::DeadlineExceededError("the workers did not all connect");
}

absl::Status AwaitEmptyQueue(client::Connection& connection) {
  for (int total = 1; total > 0; absl::SleepFor(absl::Seconds(1))) {
    ASSIGN_OR_RETURN(const auto queue, connection.ListQueue());
    total = queue.total();
  }
  return absl::OkStatus();
}

absl::Status Throughput(const Path& home) {
  constexpr int kSlots = 16;
  constexpr int kPrs = 500;
  ASSIGN_OR_RETURN(const auto coordinator, StartCoordinator(home));
  ASSIGN_OR_RETURN(const Endpoint endpoint, LocalEndpoint(home, "admin"));
  client::Connection connection(endpoint);
  std::vector<std::unique_ptr<Subprocess>> workers(kSlots);
  for (auto& worker : workers) {
    ASSIGN_OR_RETURN(worker, Spawn(home, {"temper-worker", "--runner",
                                          SiblingProgram("temper-sleeper")}));
  }
  v1::Campaign campaign = spec::DefaultCampaign();
  campaign.mutable_model()->set_content_hash("none");
  campaign.set_replicate_share(0);
  RETURN_IF_ERROR(AwaitWorkers(connection, kSlots));
  RETURN_IF_ERROR(connection.CreateCampaign(campaign).status());
  RETURN_IF_ERROR(AwaitEmptyQueue(connection));
  const absl::Time start = absl::Now();
  for (int pr = 1; pr <= kPrs; ++pr) RETURN_IF_ERROR(Submit(connection, pr));
  absl::SleepFor(absl::Seconds(55));
  RETURN_IF_ERROR(AwaitEmptyQueue(connection));
  ASSIGN_OR_RETURN(const auto prs, connection.ListPrs(""));
  absl::Time end = start;
  int scored = 0;
  for (const v1::Pr& pr : prs) {
    for (const v1::Run& run : pr.runs()) {
      end = std::max(end, ToTime(run.end_time()));
      if (run.state() == v1::RUN_STATE_SCORED) ++scored;
    }
  }
  if (scored != 2 * kPrs) {
    return absl::InternalError(
        absl::StrCat("only ", scored, " runs were scored"));
  }
  const double seconds = absl::ToDoubleSeconds(end - start);
  absl::PrintF(
      "Temper: %d one-second runs on %d slots took %.2f s from the first "
      "submit, %.1f%% over 63 s\n",
      scored, kSlots, seconds, 100 * (seconds / 63 - 1));
  return absl::OkStatus();
}

// A worker's calls on a connection of its own, with runs of one second.
void PlayWorker(const Endpoint& endpoint, int index,
                const std::stop_token& stop) {
  const daemon::Link link(endpoint);
  Random random(index);
  v1::SyncRequest request;
  request.set_worker(absl::StrCat("worker-", index));
  while (!stop.stop_requested()) {
    const auto reply = link.Sync(request);
    if (!reply.ok()) continue;
    request.clear_reports();
    if (reply->start().empty()) continue;
    v1::Report& report = *request.add_reports();
    *report.mutable_attempt() = reply->start(0).attempt();
    absl::SleepFor(absl::Milliseconds(500));
    link.Sync(request).IgnoreError();
    absl::SleepFor(absl::Milliseconds(500));
    report.mutable_result()->mutable_outcome()->set_score(
        0.35 + 0.1 * random.Normal());
    report.mutable_result()->mutable_outcome()->set_scorer_version(
        reply->start(0).job().campaign().task().scorer_version());
  }
}

struct Costs {
  double restart = 0;
  double megabytes = 0;
  std::vector<double> submit;  // Milliseconds, ascending.
  std::vector<double> board;
};

double PeakMegabytes(pid_t pid) {
  const std::string status =
      ReadFile(absl::StrCat("/proc/", pid, "/status")).value_or("VmHWM: 0");
  return std::stod(status.substr(status.find("VmHWM:") + 6)) * 1024 / 1e6;
}

absl::StatusOr<Costs> MeasureAt(const Path& home, int prs) {
  constexpr int kWorkers = 1000;
  constexpr int kCalls = 500;
  ASSIGN_OR_RETURN(const auto seeder,
                   Spawn(home, {"temper-seed", home, absl::StrCat(prs)}));
  if (seeder->Wait(absl::Minutes(20)) != 0) {
    return absl::InternalError("seeding failed");
  }
  Costs costs;
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const auto coordinator, StartCoordinator(home));
  costs.restart = SecondsSince(start);
  ASSIGN_OR_RETURN(const Endpoint admin, LocalEndpoint(home, "admin"));
  ASSIGN_OR_RETURN(const Endpoint worker, LocalEndpoint(home, "worker"));
  client::Connection connection(admin);
  std::vector<std::jthread> workers;
  workers.reserve(kWorkers);
  for (int i = 0; i < kWorkers; ++i) {
    workers.emplace_back(
        [&, i](const std::stop_token& stop) { PlayWorker(worker, i, stop); });
    absl::SleepFor(absl::Milliseconds(5));
  }
  RETURN_IF_ERROR(AwaitWorkers(connection, kWorkers));
  // Ten PRs a second arrive and are scored, so the board keeps changing.
  for (int i = 0; i < kCalls; ++i) {
    const absl::Time begun = absl::Now();
    RETURN_IF_ERROR(Submit(connection, i + 1));
    costs.submit.push_back(1000 * SecondsSince(begun));
    const absl::Time asked = absl::Now();
    RETURN_IF_ERROR(connection.GetBoard("", v1::SPLIT_HELDOUT, 50).status());
    costs.board.push_back(1000 * SecondsSince(asked));
    absl::SleepFor(begun + absl::Milliseconds(100) - absl::Now());
  }
  costs.megabytes = PeakMegabytes(coordinator->pid());
  for (std::jthread& thread : workers) thread.request_stop();
  std::ranges::sort(costs.submit);
  std::ranges::sort(costs.board);
  return costs;
}

absl::Status Scale(const Path& folder) {
  run::RaiseFileLimit();
  ASSIGN_OR_RETURN(const Costs few, MeasureAt(folder / "few", 10'000));
  ASSIGN_OR_RETURN(const Costs many, MeasureAt(folder / "many", 100'000));
  const auto line = [](const char* what, double a, double b) {
    absl::PrintF("%-24s %12.1f %12.1f %7.1f\n", what, a, b, b / a);
  };
  const auto at = [](const std::vector<double>& times, double share) {
    return times[std::ceil(share * times.size()) - 1];
  };
  absl::PrintF("%-24s %12s %12s %7s\n", "with 1,000 workers", "10,000 PRs",
               "100,000 PRs", "ratio");
  line("submit, median ms", at(few.submit, 0.5), at(many.submit, 0.5));
  line("submit, p99 ms", at(few.submit, 0.99), at(many.submit, 0.99));
  line("board's top, median ms", at(few.board, 0.5), at(many.board, 0.5));
  line("board's top, p99 ms", at(few.board, 0.99), at(many.board, 0.99));
  line("peak memory, MB", few.megabytes, many.megabytes);
  line("restart, s", few.restart, many.restart);
  return absl::OkStatus();
}

}  // namespace
}  // namespace temper

int main(int argc, char** argv) {
  const std::string part = argc == 3 ? argv[2] : "";
  return temper::ReportExit(
      "bench-fleet",
      part == "throughput" ? temper::Throughput(temper::Path(argv[1]) / "home")
      : part == "scale"
          ? temper::Scale(argv[1])
          : temper::BadInput("usage: bench-fleet FOLDER throughput|scale"));
}
