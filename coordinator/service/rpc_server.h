// Both services on one gRPC port, behind their tokens.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "coordinator/service/tokens.h"
#include "coordinator/service/worker_desk.h"

namespace temper {

// Serves from its own threads until it is destroyed.
class RpcServer {
 public:
  struct Backend {
    Ledger& ledger;
    WorkerDesk& workers;
    const Tokens& tokens;
    const std::vector<v1::TaskSpec>& tasks;
  };

  // Port 0 picks a free one. FAILED_PRECONDITION if it cannot listen.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(
      const Backend& backend, const std::string& host, int port);
  ~RpcServer();

  int port() const { return port_; }

 private:
  struct Parts;
  RpcServer();

  std::unique_ptr<Parts> parts_;
  int port_ = 0;
};

}  // namespace temper
