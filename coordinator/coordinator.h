// A whole coordinator: the store, the services and the page, in one home.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/net/serve_options.h"
#include "coordinator/background.h"
#include "coordinator/git/github_reporter.h"
#include "coordinator/git/watcher.h"
#include "coordinator/launch/launcher.h"
#include "coordinator/launch/launcher_file.h"
#include "coordinator/service/rpc_server.h"
#include "coordinator/web/site.h"

namespace temper::coordinator {

// Serves until it is destroyed. Meanwhile its address is in a file in its home.
class Coordinator {
 public:
  struct Options {
    Path home;
    net::ServeOptions serve;
    std::vector<v1::TaskSpec> tasks;
  };

  // FAILED_PRECONDITION if another coordinator has the home or a port.
  static absl::StatusOr<std::unique_ptr<Coordinator>> Start(Options options,
                                                            const Clock& clock);
  ~Coordinator();

  // Does all time-driven work. Call it several times a second.
  absl::Status Tick();

  // For clients on this machine.
  std::string address() const;
  std::string page() const;
  int port() const { return port_; }

 private:
  Coordinator(Options options, File lock)
      : options_(std::move(options)), lock_(std::move(lock)) {}

  absl::Status Open(const Clock& clock);
  absl::Status Listen();
  absl::Status StartBackground(std::optional<LauncherSetup> setup);
  std::string PublicAddress() const;

  Options options_;
  File lock_;
  net::Metrics totals_;
  absl::Time ticked_;
  std::atomic<int> port_ = 0;
  std::unique_ptr<Ledger> ledger_;
  std::optional<WeightStore> weight_store_;
  std::optional<ServiceContext> service_;
  std::unique_ptr<AccessControl> access_;
  std::optional<WorkerService> workers_;
  std::optional<Site> site_;
  std::unique_ptr<net::HttpServer> http_;
  std::unique_ptr<RpcServer> rpc_;
  std::optional<Watcher> watcher_;
  std::optional<GitHubReporter> reporter_;
  std::unique_ptr<Launcher> launcher_;
  std::optional<Background> following_;
  std::optional<Background> launching_;
  std::optional<Background> refitting_;
};

}  // namespace temper::coordinator
