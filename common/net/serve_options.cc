#include "common/net/serve_options.h"

#include "common/base/home.h"
#include "common/base/status.h"

namespace temper::net {

absl::Status ServeOptions::Check() const {
  if (tls.certificate.empty() != tls.key.empty()) {
    return BadInput("--tls-cert and --tls-key go together");
  }
  for (const std::string& where : {host, http_host}) {
    if (IsLoopback(where) || tls.enabled() || insecure) continue;
    return BadInput("listening on ", where,
                    " would send tokens and secret seeds over the network in "
                    "the clear; give --tls-cert and "
                    "--tls-key, or --insecure if the network is private");
  }
  return absl::OkStatus();
}

std::vector<std::string> ServeOptions::ToFlags() const {
  std::vector<std::string> flags = {
      "--host=" + host,
      absl::StrCat("--port=", port),
      "--http-host=" + http_host,
      absl::StrCat("--http-port=", http_port),
      absl::StrCat("--lease=", lease_seconds),
      absl::StrCat("--backoff=", backoff_seconds),
      absl::StrCat("--rate-limit=", calls_per_second),
      absl::StrCat("--weights-budget=", weights_gigabytes)};
  if (http_token) flags.emplace_back("--http-token");
  if (insecure) flags.emplace_back("--insecure");
  if (!launcher.empty()) flags.push_back("--launcher=" + launcher);
  if (tls.enabled()) {
    flags.insert(flags.end(),
                 {"--tls-cert", tls.certificate, "--tls-key", tls.key});
  }
  return flags;
}

}  // namespace temper::net
