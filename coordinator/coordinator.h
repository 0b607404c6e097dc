// A whole coordinator: the store, the services and the page, in one home.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/schedule/attempt.h"
#include "coordinator/service/rpc_server.h"
#include "coordinator/web/web_server.h"

namespace temper {

// Serves until it is destroyed. While it does, its home has its address.
class Coordinator {
 public:
  struct Options {
    Path home;
    std::string host = "127.0.0.1";
    int port = 0;
    int http_port = 0;
    absl::Duration lease = kDefaultLease;
    std::vector<v1::TaskSpec> tasks;
  };

  // FAILED_PRECONDITION if another coordinator has the home or a port.
  static absl::StatusOr<std::unique_ptr<Coordinator>> Start(Options options,
                                                            const Clock& clock);
  ~Coordinator();

  // Expires leases. Call it several times a second.
  absl::Status Tick() { return ledger_->Tick(); }

  // For clients on this machine.
  std::string address() const;
  std::string page() const;

 private:
  Coordinator(Options options, File lock)
      : options_(std::move(options)), lock_(std::move(lock)) {}

  Options options_;
  File lock_;
  Tokens tokens_;
  std::unique_ptr<Ledger> ledger_;
  std::optional<WorkerDesk> workers_;
  std::unique_ptr<RpcServer> rpc_;
  std::unique_ptr<WebServer> web_;
};

}  // namespace temper
