// The coordinator's HTTP port: the page at /, and /healthz.
#pragma once

#include <memory>
#include <thread>

#include "coordinator/store/ledger.h"

namespace httplib {
class Server;
}

namespace temper {

// Asks for no token, so it listens on loopback only and shows what a submitter
// sees. Serves from its own threads until it is destroyed.
class WebServer {
 public:
  // Port 0 picks a free one. FAILED_PRECONDITION if it cannot listen.
  static absl::StatusOr<std::unique_ptr<WebServer>> Start(const Ledger& ledger,
                                                          int port);
  ~WebServer();

  int port() const { return port_; }

 private:
  WebServer();

  std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
  int port_ = 0;
};

}  // namespace temper
