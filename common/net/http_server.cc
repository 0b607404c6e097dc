#include "common/net/http_server.h"

#include <httplib.h>

#include <type_traits>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/net/socket_deadlines.h"

namespace temper::net {
namespace {

// The library's server, with deadlines. It has no hook that shows a
// connection's socket, so this replaces its loop over one connection.
template <typename Base>
class DeadlineServer final : public Base {
 public:
  template <typename... Arguments>
  DeadlineServer(SocketDeadlines& deadlines, absl::Duration patience,
                 Arguments... arguments)
      : Base(arguments...), deadlines_(deadlines), patience_(patience) {
    this->set_post_routing_handler(
        [this](const httplib::Request&, httplib::Response& response) {
          deadlines_.Allow(patience_ * (1 + response.body.size() / 0x1p20));
        });
  }

 private:
  bool process_and_close_socket(socket_t socket) override {
    deadlines_.Watch(socket, patience_);
    const absl::Cleanup close_at_last = [&] {
      deadlines_.Forget();
      httplib::detail::shutdown_socket(socket);
      httplib::detail::close_socket(socket);
    };
    const auto serve = [&](httplib::Stream& stream, bool last, bool& closed) {
      deadlines_.Allow(patience_);
      const bool served =
          this->process_request(stream, "", 0, "", 0, last, closed, nullptr);
      deadlines_.Allow(patience_);
      return served;
    };
    // For any one read or write.
    const time_t seconds = this->read_timeout_sec_;
    if constexpr (std::is_same_v<Base, httplib::SSLServer>) {
      namespace tls = httplib::tls;
      const std::unique_ptr<void, void (*)(tls::session_t)> session(
          tls::create_session(this->tls_context(), socket), tls::free_session);
      if (!tls::accept_nonblocking(session.get(), socket, seconds, 0,
                                   nullptr)) {
        return false;
      }
      const bool served = httplib::detail::process_server_socket_ssl(
          this->svr_sock_, session.get(), socket, this->keep_alive_max_count_,
          this->keep_alive_timeout_sec_, seconds, 0, seconds, 0, serve);
      tls::shutdown(session.get(), served);
      return served;
    } else {
      return httplib::detail::process_server_socket(
          this->svr_sock_, socket, this->keep_alive_max_count_,
          this->keep_alive_timeout_sec_, seconds, 0, seconds, 0, serve);
    }
  }

  SocketDeadlines& deadlines_;
  absl::Duration patience_;
};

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

HttpServer::HttpServer() : deadlines_(std::make_unique<SocketDeadlines>()) {}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(
    const std::string& host, int port, const TlsFiles& tls,
    const Handler& handler, absl::Duration patience) {
  std::unique_ptr<HttpServer> self(new HttpServer);
  SocketDeadlines& deadlines = *self->deadlines_;
  if (tls.enabled()) {
    self->server_ = std::make_unique<DeadlineServer<httplib::SSLServer>>(
        deadlines, patience, tls.certificate.c_str(), tls.key.c_str());
  } else {
    self->server_ =
        std::make_unique<DeadlineServer<httplib::Server>>(deadlines, patience);
  }
  httplib::Server& server = *self->server_;
  if (!server.is_valid()) {
    return BadInput(tls.certificate.string(), " and ", tls.key.string(),
                    " are not a certificate and its key, in PEM");
  }
  server.set_pre_routing_handler(
      [handler, &deadlines](const httplib::Request& request,
                            httplib::Response& response) {
        // The handler's own time is not the client's.
        deadlines.Allow(absl::InfiniteDuration());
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
  deadlines_->ExpireAll();
  if (thread_.joinable()) thread_.join();
}

}  // namespace temper::net
