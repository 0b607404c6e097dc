#include "coordinator/coordinator.h"

#include "absl/strings/ascii.h"
#include "common/base/digest.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/run/machine.h"
#include "coordinator/launch/launcher.h"
#include "coordinator/launch/launcher_file.h"
#include "coordinator/schedule/launches.h"
#include "coordinator/state/decision.h"
#include "coordinator/store/revocations.h"
#include "coordinator/web/gauges.h"

namespace temper::coordinator {
namespace {

std::string Reachable(const std::string& host) {
  return host == "0.0.0.0" || host == "[::]" ? "127.0.0.1" : host;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::Start(
    Options options, const Clock& clock) {
  RETURN_IF_ERROR(options.serve.Check());
  RETURN_IF_ERROR(MakeFolder(options.home, /*secret=*/true));
  ASSIGN_OR_RETURN(File lock, Annotate(LockFolder(options.home, /*wait=*/false),
                                       "a coordinator is already running"));
  const Path home = options.home;
  std::optional<LauncherSetup> launcher;
  if (!options.serve.launcher.empty()) {
    ASSIGN_OR_RETURN(launcher,
                     ReadLauncherFile(options.serve.launcher, home / "jobs"));
    if (launcher->facts.scheduler != "local" &&
        IsLoopback(options.serve.host) &&
        !launcher->job.environment.contains("TEMPER_SERVER")) {
      return BadInput("jobs on other machines cannot reach ",
                      options.serve.host,
                      "; give --host, or a `server` in the launcher's file");
    }
  }
  std::unique_ptr<Coordinator> self(
      new Coordinator(std::move(options), std::move(lock)));
  RETURN_IF_ERROR(self->Open(clock));
  RETURN_IF_ERROR(self->Listen());
  RETURN_IF_ERROR(self->StartBackground(std::move(launcher)));
  RETURN_IF_ERROR(WriteFile(home / kPageFile, self->page()));
  RETURN_IF_ERROR(WriteFile(home / kAddressFile, self->address()));
  return self;
}

absl::Status Coordinator::Open(const Clock& clock) {
  const Path& home = options_.home;
  const net::ServeOptions& serve = options_.serve;
  RemoveAll(home / kScratchFolder);
  ASSIGN_OR_RETURN(auto store, Store::Open(home / kStoreFolder));
  ASSIGN_OR_RETURN(ledger_, Ledger::Open(std::move(store), clock,
                                         {absl::Seconds(serve.lease_seconds),
                                          absl::Seconds(serve.backoff_seconds),
                                          /*refit_apart=*/true}));
  RETURN_IF_ERROR(ledger_->Update([&](Decision& decision) {
    return ReconcileRevocations(home, decision);
  }));
  weight_store_.emplace(home / kWeightStoreFolder,
                        serve.weights_gigabytes * 1e9);
  // A crash may have come between a deletion and its files.
  weight_store_->Sweep(*ledger_);
  service_.emplace(*ledger_, *weight_store_, options_.tasks, home,
                   [this] { return PublicAddress(); });
  ASSIGN_OR_RETURN(access_,
                   AccessControl::Open(home, *ledger_, serve.calls_per_second));
  workers_.emplace(*ledger_, *weight_store_);
  site_.emplace(*service_, *access_, totals_,
                serve.http_token || !IsLoopback(serve.http_host));
  ticked_ = clock.Steady();
  return absl::OkStatus();
}

absl::Status Coordinator::Listen() {
  const net::ServeOptions& serve = options_.serve;
  auto http =
      net::HttpServer::Start(serve.http_host, serve.http_port, serve.tls,
                             [this](const net::HttpRequest& request) {
                               return site_->Answer(request);
                             });
  if (absl::IsFailedPrecondition(http.status())) {
    return absl::FailedPreconditionError(
        absl::StrCat(http.status().message(),
                     "; if it is in use, choose another --http-port"));
  }
  ASSIGN_OR_RETURN(http_, std::move(http));
  ASSIGN_OR_RETURN(rpc_,
                   RpcServer::Start({*service_, *workers_, *access_, totals_},
                                    {serve.host, serve.port, serve.tls,
                                     serve.tls.enabled() ? address() : ""}));
  port_ = rpc_->port();
  return absl::OkStatus();
}

absl::Status Coordinator::StartBackground(std::optional<LauncherSetup> setup) {
  watcher_.emplace(*ledger_, options_.home / kMirrorsFolder);
  reporter_.emplace(
      *ledger_,
      std::string(absl::StripAsciiWhitespace(Env(kGitHubTokenVariable))));
  following_.emplace([this] {
    watcher_->Tick();
    reporter_->Tick();
  });
  refitting_.emplace([this, due = absl::InfinitePast()]() mutable {
    const absl::Time start = ledger_->clock().Steady();
    if (start < due) return;
    ledger_->Refit(/*large=*/true);
    // It rests as long as it worked, which leaves the cores to others.
    due = start + 2 * (ledger_->clock().Steady() - start);
  });
  if (!setup) {
    // With no launcher, nothing else would revoke these launches' tokens.
    return ledger_->Update([](Decision& decision) {
      for (const auto& [id, launch] : decision.state.launches()) {
        EndLaunch(id, "the coordinator has no launcher", decision);
      }
      return absl::OkStatus();
    });
  }
  const std::string server =
      setup->facts.scheduler == "local" ? address() : PublicAddress();
  ASSIGN_OR_RETURN(launcher_, Launcher::Open(*std::move(setup), options_.home,
                                             server, *ledger_));
  launching_.emplace([this] { launcher_->Tick(); });
  return absl::OkStatus();
}

Coordinator::~Coordinator() {
  RemoveAll(options_.home / kAddressFile);
  RemoveAll(options_.home / kPageFile);
}

absl::Status Coordinator::Tick() {
  absl::Status status = ledger_->Tick();
  rpc_->SetServing(status.ok());
  weight_store_->Prune(*ledger_);
  const absl::Time now = ledger_->clock().Steady();
  CountIdleTime(*ledger_, now - std::exchange(ticked_, now), totals_);
  return status;
}

std::string Coordinator::address() const {
  // The certificate may not cover localhost, so local clients use a socket.
  if (options_.serve.tls.enabled()) {
    return "unix-abstract:temper-" +
           Sha256Hex(options_.home.string()).substr(0, 24);
  }
  return absl::StrCat(Reachable(options_.serve.host), ":", port());
}

std::string Coordinator::PublicAddress() const {
  const net::ServeOptions& serve = options_.serve;
  return absl::StrCat(
      serve.tls.enabled() ? "tls://" : "",
      Reachable(serve.host) == serve.host ? serve.host : run::HostName(), ":",
      port_.load());
}

std::string Coordinator::page() const {
  return absl::StrCat(options_.serve.tls.enabled() ? "https://" : "http://",
                      Reachable(options_.serve.http_host), ":", http_->port(),
                      "/");
}

}  // namespace temper::coordinator
