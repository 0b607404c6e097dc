// How a coordinator listens and what it allows. `temper up` passes these on to
// temper-coordinator.
#pragma once

#include <string>
#include <vector>

#include "common/http_server.h"

namespace temper {

struct ServeOptions {
  // INVALID_ARGUMENT if they would put tokens on a network in the clear without
  // `insecure`, or name only half of a certificate and its key.
  absl::Status Check() const;

  // The flags that say the same.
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

}  // namespace temper
