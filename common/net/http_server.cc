#include "common/net/http_server.h"

#include <httplib.h>

#include "absl/strings/strip.h"
#include "common/base/status.h"

namespace temper::net {
namespace {

std::string WithoutPort(const std::string& host) {
  return host.ends_with(']') ? host : host.substr(0, host.rfind(':'));
}

void Answer(const HttpServer::Handler& handler, const httplib::Request& request,
            httplib::Response& response) {
  HttpReply reply = {
      .status = 405,
      .body = "read-only\n",
      .headers = {{"Allow", "GET, HEAD"}, {"Connection", "close"}}};
  if (request.method == "GET" || request.method == "HEAD") {
    reply = handler({request.path,
                     {request.params.begin(), request.params.end()},
                     WithoutPort(request.get_header_value("Host")),
                     request.get_header_value("Authorization")});
  }
  response.status = reply.status;
  for (const auto& [name, value] : reply.headers) {
    response.set_header(name, value);
  }
  response.set_header("X-Content-Type-Options", "nosniff");
  response.set_content(std::move(reply.body), reply.type);
}

}  // namespace

std::string HttpRequest::Parameter(const std::string& name) const {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

HttpServer::HttpServer() = default;

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(
    const std::string& host, int port, const TlsFiles& tls,
    const Handler& handler) {
  std::unique_ptr<HttpServer> self(new HttpServer);
  self->server_ = tls.enabled() ? std::make_unique<httplib::SSLServer>(
                                      tls.certificate.c_str(), tls.key.c_str())
                                : std::make_unique<httplib::Server>();
  httplib::Server& server = *self->server_;
  if (!server.is_valid()) {
    return BadInput(tls.certificate.string(), " and ", tls.key.string(),
                    " are not a certificate and its key, in PEM");
  }
  server.set_pre_routing_handler(
      [handler](const httplib::Request& request, httplib::Response& response) {
        Answer(handler, request, response);
        return httplib::Server::HandlerResponse::Handled;
      });
  // The library's default lets two servers share a port.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    fcntl(socket, F_SETFD, FD_CLOEXEC);
  });
  // A connection holds a thread, and an open page has several.
  server.new_task_queue = [] { return new httplib::ThreadPool(4, 256); };
  server.set_keep_alive_timeout(1);
  server.set_tcp_nodelay(true);
  const std::string bare(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  self->port_ = port == 0 ? server.bind_to_any_port(bare)
                : server.bind_to_port(bare, port) ? port
                                                  : -1;
  if (self->port_ < 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot listen on ", host, ":", port));
  }
  self->thread_ = std::thread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
  return self;
}

HttpServer::~HttpServer() {
  server_->stop();
  if (thread_.joinable()) thread_.join();
}

}  // namespace temper::net
