// HTTP requests, on libcurl.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/progress.h"

namespace temper::net {

// PEM texts: the CA to trust (empty for the system's), and our client
// certificate and key (empty for none).
struct TlsIdentity {
  std::string authority;
  std::string certificate;
  std::string key;
};

struct HttpCall {
  std::string method = "GET";
  std::string url;
  std::string token;  // Sent as a bearer token.
  std::vector<std::string> headers;
  std::string body;
  TlsIdentity tls;
};

struct HttpResponse {
  // The value of the header `name`, given in lower case, or "".
  std::string Header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
  bool ok() const { return status >= 200 && status < 300; }

  int status = 0;
  std::map<std::string, std::string> headers;
  std::string body;
};

// Does not follow redirects. UNAVAILABLE if no whole reply came within a
// minute, or before this process was asked to stop.
absl::StatusOr<HttpResponse> SendHttp(const HttpCall& call);

// Downloads `url` to `file`, resuming from what is already there. `token` is
// not passed on to another host. UNAVAILABLE after several tries in a row make
// no progress; what arrived is kept.
absl::Status Download(const std::string& url, const std::string& token,
                      const Path& file, const ProgressFn& progress);

}  // namespace temper::net
