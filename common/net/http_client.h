// HTTP requests, on libcurl.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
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

// When to repeat a request that got no reply, or a 408, 429 or 5xx. The wait
// doubles from one second to eight, unless the server names its own in
// `RateLimit` or `Retry-After`. One of over ten minutes ends the tries.
struct RetryPolicy {
  int tries = 6;
  bool only_rate_limits = false;  // Repeat only after a 429.
  std::function<void(absl::Duration)> sleep = absl::SleepFor;
};

// SendHttp for a call that is safe to repeat. Returns the last try's outcome.
absl::StatusOr<HttpResponse> SendHttpWithRetries(const HttpCall& call,
                                                 const ProgressFn& progress,
                                                 const RetryPolicy& policy);

// Downloads `url` to `file`, resuming from what is already there. `token` is
// not passed on to another host. UNAVAILABLE once the policy's tries in a row
// make no progress; what arrived is kept.
absl::Status Download(const std::string& url, const std::string& token,
                      const Path& file, const ProgressFn& progress,
                      const RetryPolicy& policy);

// Percent-encodes one segment of a URL's path.
std::string EscapeUrlPart(const std::string& text);

}  // namespace temper::net
