// HTTP requests, on libcurl.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/files.h"
#include "common/progress.h"

namespace temper {

// Whom to trust and who we are, in PEM. Empty for the system's, and for no one.
struct TlsIdentity {
  std::string authority;
  std::string certificate;
  std::string key;
};

struct HttpCall {
  std::string method = "GET";
  std::string url;
  std::string token;  // Sent as a bearer's.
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

// Fetches what `file` lacks of `url`, going on where a broken connection left
// off. `token` is not passed on to another host. UNAVAILABLE after several
// tries in a row that bring nothing; what arrived is kept.
absl::Status Download(const std::string& url, const std::string& token,
                      const Path& file, const ProgressFn& progress);

}  // namespace temper
