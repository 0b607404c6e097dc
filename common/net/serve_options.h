// How a coordinator listens and what it allows. `temper up` passes these on to
// temper-coordinator.
#pragma once

#include <string>
#include <vector>

#include "common/net/http_server.h"

namespace temper::net {

struct ServeOptions {
  // INVALID_ARGUMENT if the options would send tokens unencrypted over a
  // network without `insecure`, or give only one of a certificate and its key.
  absl::Status Check() const;

  // The equivalent command-line flags.
  std::vector<std::string> ToFlags() const;

  std::string host = "127.0.0.1";
  int port = 0;
  std::string http_host = "127.0.0.1";
  int http_port = 0;
  bool http_token = false;  // Even on loopback.
  TlsFiles tls;
  bool insecure = false;
  double lease_seconds = 30;
  double backoff_seconds = 5;
  double calls_per_second = 100;
  double weights_gigabytes = 200;
  std::string launcher;  // Its file, or empty for none.
};

}  // namespace temper::net
