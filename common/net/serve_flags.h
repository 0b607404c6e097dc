// The flags of ServeOptions. A heavy header: for main only.
#pragma once

#include "common/base/command_line.h"
#include "common/base/home.h"
#include "common/net/serve_options.h"

namespace temper::net {

inline void AddServeFlags(CLI::App& app, ServeOptions& o) {
  o.port = kDefaultPort;
  o.http_port = kDefaultHttpPort;
  app.option_defaults()->always_capture_default();
  const auto port = CLI::Range(0, 65535).description("");
  app.add_option("--host", o.host, "Where gRPC listens");
  app.add_option("--port", o.port, "For gRPC; 0 picks a free one")->check(port);
  app.add_option(
      "--http-host", o.http_host,
      "Where the page and metrics listen. Beyond loopback they need a token");
  app.add_option("--http-port", o.http_port,
                 "For the page and metrics; 0 picks a free one")
      ->check(port);
  app.add_flag("--http-token", o.http_token,
               "Ask for a token even on loopback");
  app.add_option("--tls-cert", o.tls.certificate,
                 "A certificate chain in PEM, for both ports")
      ->check(CLI::ExistingFile);
  app.add_option("--tls-key", o.tls.key, "Its private key")
      ->check(CLI::ExistingFile);
  app.add_option("--launcher", o.launcher,
                 "A file that says how to start workers when runs wait")
      ->check(CLI::ExistingFile);
  app.add_flag("--insecure", o.insecure, "Listen beyond loopback without TLS");
  app.add_option("--lease", o.lease_seconds,
                 "Seconds of silence before a worker loses its run")
      ->check(CLI::Range(1.0, 3600.0).description(""));
  app.add_option("--backoff", o.backoff_seconds,
                 "Seconds before a run that crashed is tried again")
      ->check(CLI::Range(0.0, 3600.0).description(""));
  app.add_option("--rate-limit", o.calls_per_second,
                 "Calls a second for each viewer or submitter")
      ->check(CLI::Range(0.1, 1e6).description(""));
  app.add_option("--weights-budget", o.weights_gigabytes,
                 "Gigabytes of weights to keep; the leaders' are always kept")
      ->check(CLI::Range(0.0, 1e9).description(""));
}

}  // namespace temper::net
