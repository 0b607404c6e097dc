#include "coordinator/web/web_server.h"

#include <httplib.h>

#include "common/status.h"
#include "coordinator/web/page.h"

namespace temper {
namespace {

constexpr const char* kLoopback = "127.0.0.1";

// Another site can point its own name at loopback, to read us from a browser.
bool AddressedToLoopback(const httplib::Request& request) {
  const std::string host = request.get_header_value("Host");
  const std::string name = host.substr(0, host.rfind(':'));
  return name == kLoopback || name == "localhost";
}

}  // namespace

WebServer::WebServer() : server_(std::make_unique<httplib::Server>()) {}

absl::StatusOr<std::unique_ptr<WebServer>> WebServer::Start(
    const Ledger& ledger, int port) {
  std::unique_ptr<WebServer> self(new WebServer);
  httplib::Server& server = *self->server_;
  server.Get(
      "/", [&](const httplib::Request& request, httplib::Response& reply) {
        if (!AddressedToLoopback(request)) {
          reply.status = httplib::Forbidden_403;
          return;
        }
        reply.set_header("Content-Security-Policy",
                         "default-src 'none'; style-src 'unsafe-inline'");
        reply.set_content(ledger.Read([](const State& state) {
          return RenderPage(View(state, Role::kSubmitter));
        }),
                          "text/html; charset=utf-8");
      });
  server.Get("/healthz", [](const httplib::Request&, httplib::Response& reply) {
    reply.set_content("ok\n", "text/plain");
  });
  // The library's default lets two servers share a port.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  });
  server.set_keep_alive_timeout(1);
  self->port_ = port == 0 ? server.bind_to_any_port(kLoopback)
                : server.bind_to_port(kLoopback, port) ? port
                                                       : -1;
  if (self->port_ < 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot listen on ", kLoopback, ":", port,
                     "; if it is in use, choose another --http-port"));
  }
  self->thread_ = std::thread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
  return self;
}

WebServer::~WebServer() {
  server_->stop();
  if (thread_.joinable()) thread_.join();
}

}  // namespace temper
