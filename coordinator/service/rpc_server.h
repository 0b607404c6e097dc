// Both services on one gRPC port, behind AccessControl, with gRPC's own health
// and reflection services, which need no token.
#pragma once

#include <memory>
#include <string>

#include "common/net/http_server.h"
#include "common/net/metrics.h"
#include "coordinator/service/access_control.h"
#include "coordinator/service/call.h"
#include "coordinator/service/worker_service.h"

namespace temper::coordinator {

// Serves from its own threads until it is destroyed.
class RpcServer {
 public:
  struct Backend {
    const ServiceContext& service;
    WorkerService& workers;
    AccessControl& access;
    net::Metrics& metrics;
  };

  struct Options {
    std::string host;
    int port = 0;  // 0 picks a free one.
    net::TlsFiles tls;
    // If set, a second address, without TLS, for this machine's own clients.
    std::string local_address;
  };

  // FAILED_PRECONDITION if it cannot listen.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(
      const Backend& backend, const Options& options);
  ~RpcServer();

  // What the health service says.
  void SetServing(bool serving);

  int port() const { return port_; }

 private:
  struct Parts;
  RpcServer();

  std::unique_ptr<Parts> parts_;
  int port_ = 0;
};

}  // namespace temper::coordinator
