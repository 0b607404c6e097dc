// A read-only HTTP server, from cpp-httplib, which only http_server.cc
// includes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "absl/time/time.h"
#include "common/base/files.h"

namespace httplib {
class Server;
}

namespace temper::net {

class SocketDeadlines;

// A certificate chain and its key, in PEM files. Both empty for no TLS.
struct TlsFiles {
  bool enabled() const { return !certificate.empty(); }

  Path certificate;
  Path key;
};

struct HttpRequest {
  // Empty if there is none.
  std::string Parameter(const std::string& name) const;

  std::string path;
  std::multimap<std::string, std::string> query;
  std::string host;  // The header's, without its port.
  std::string authorization;
};

struct HttpReply {
  int status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::string body;
  std::map<std::string, std::string> headers;
};

// Answers GET and HEAD from its own threads, until it is destroyed, which
// drops every connection at once.
class HttpServer {
 public:
  using Handler = std::function<HttpReply(const HttpRequest&)>;

  // Port 0 picks a free one. FAILED_PRECONDITION if it cannot listen. A client
  // has `patience` to send a whole request. To read the reply it has as long,
  // and as long again for each MiB.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(
      const std::string& host, int port, const TlsFiles& tls,
      const Handler& handler, absl::Duration patience = absl::Seconds(10));
  ~HttpServer();

  int port() const { return port_; }

 private:
  HttpServer();

  std::unique_ptr<SocketDeadlines> deadlines_;
  std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
  int port_ = 0;
};

}  // namespace temper::net
