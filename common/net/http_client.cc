#include "common/net/http_client.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/base/subprocess.h"

namespace temper::net {
namespace {

using Curl = std::unique_ptr<CURL, void (*)(CURL*)>;

// libcurl's default CA path is that of its build machine, and may not
// exist here.
std::string TrustedBundle() {
  for (const char* name :
       {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}) {
    if (!Env(name).empty()) return Env(name);
  }
  for (const char* file :
       {"/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (Exists(file)) return file;
  }
  return "";
}

void SetPem(CURL* curl, CURLoption option, std::string pem) {
  curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
  if (!pem.empty()) curl_easy_setopt(curl, option, &blob);
}

Curl NewRequest(const std::string& url, const std::string& token) {
  Curl curl(curl_easy_init(), curl_easy_cleanup);
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl.get(), CURLOPT_USERAGENT, "temper");
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, 20L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, 300L);
  if (!token.empty()) {
    curl_easy_setopt(curl.get(), CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl.get(), CURLOPT_XOAUTH2_BEARER, token.c_str());
  }
  if (const std::string bundle = TrustedBundle(); !bundle.empty()) {
    curl_easy_setopt(curl.get(), CURLOPT_CAINFO, bundle.c_str());
  }
  return curl;
}

int StatusOf(CURL* curl) {
  long status = 0;  // NOLINT(google-runtime-int): libcurl's type.
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return status;
}

size_t OnHeader(char* data, size_t /*one*/, size_t size, HttpResponse* head) {
  // After a redirect, only the last reply's headers count.
  if (std::string_view(data, size).starts_with("HTTP/")) head->headers.clear();
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(std::string_view(data, size), absl::MaxSplits(':', 1));
  head->headers[absl::AsciiStrToLower(parts.first)] =
      absl::StripAsciiWhitespace(parts.second);
  return size;
}

size_t OnBody(char* data, size_t /*one*/, size_t size, HttpResponse* response) {
  constexpr size_t kMaxBodyBytes = 64 << 20;
  response->body.append(data, size);
  return response->body.size() <= kMaxBodyBytes ? size : 0;
}

int OnTick(void* /*unused*/, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return StopRequested() ? 1 : 0;
}

struct Transfer {
  CURL* curl;
  File file;
  const ProgressFn& progress;
  int64_t start;
  int64_t received = 0;
  absl::Status written;
};

size_t OnData(char* data, size_t /*one*/, size_t size, Transfer* transfer) {
  transfer->written = transfer->file.Write({data, size});
  transfer->received += size;
  curl_off_t left = -1;
  curl_easy_getinfo(transfer->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &left);
  transfer->progress({"download", (transfer->start + transfer->received) >> 20,
                      left < 0 ? 0 : (transfer->start + left) >> 20});
  return transfer->written.ok() ? size : 0;
}

// The seconds until the window of a used-up limit ends, from a header such as
// `RateLimit: "resolvers";r=0;t=55`.
std::optional<int> SecondsToReset(std::string_view header) {
  std::optional<int> longest;
  for (const std::string_view limit : absl::StrSplit(header, ',')) {
    std::map<std::string_view, int> numbers = {{"r", -1}, {"t", -1}};
    for (const std::string_view item : absl::StrSplit(limit, ';')) {
      const std::pair<std::string_view, std::string_view> parts =
          absl::StrSplit(item, absl::MaxSplits('=', 1));
      if (int number = 0; absl::SimpleAtoi(parts.second, &number)) {
        numbers[absl::StripAsciiWhitespace(parts.first)] = number;
      }
    }
    if (numbers["r"] == 0 && numbers["t"] >= longest.value_or(0)) {
      longest = numbers["t"];
    }
  }
  return longest;
}

std::optional<int64_t> SecondsAskedFor(const HttpResponse& response) {
  const auto reset = SecondsToReset(response.Header("ratelimit"));
  if (response.status == 429 && reset) return *reset;
  const std::string after = response.Header("retry-after");
  if (uint32_t seconds = 0; absl::SimpleAtoi(after, &seconds)) return seconds;
  // A date is on the server's clock, which may differ from ours.
  const time_t then = curl_getdate(after.c_str(), nullptr);
  const time_t now = curl_getdate(response.Header("date").c_str(), nullptr);
  if (now < 0 || then < now) return std::nullopt;
  return then - now;
}

bool IsTransientStatus(int status) {
  return status == 408 || status == 429 || status >= 500;
}

// Waits before the next try, after `failures` in a row, of which the last got
// `response`. False if there should be no other try.
bool WaitToRetry(const HttpResponse& response, int failures,
                 const RetryPolicy& policy, const ProgressFn& progress) {
  constexpr int64_t kLongestSeconds = 600;
  if (failures >= policy.tries ||
      (policy.only_rate_limits && response.status != 429)) {
    return false;
  }
  const std::optional<int64_t> asked = SecondsAskedFor(response);
  if (asked > kLongestSeconds) return false;
  // A server rounds its figure down.
  const int64_t seconds = asked ? *asked + 1 : (1 << std::min(failures, 4)) / 2;
  for (int64_t done = 0; done < seconds && !StopRequested(); ++done) {
    progress({asked ? "rate-limit" : "retry", done, seconds});
    policy.sleep(absl::Seconds(1));
  }
  return !StopRequested();
}

}  // namespace

absl::StatusOr<HttpResponse> SendHttp(const HttpCall& call) {
  const Curl request = NewRequest(call.url, call.token);
  CURL* curl = request.get();
  HttpResponse response;
  curl_slist* headers = nullptr;
  for (const std::string& header : call.headers) {
    headers = curl_slist_append(headers, header.c_str());
  }
  if (call.method == "HEAD") curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  if (!call.body.empty()) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call.body.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call.method.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, 60L);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, OnHeader);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &response);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, OnBody);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, OnTick);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  SetPem(curl, CURLOPT_CAINFO_BLOB, call.tls.authority);
  SetPem(curl, CURLOPT_SSLCERT_BLOB, call.tls.certificate);
  SetPem(curl, CURLOPT_SSLKEY_BLOB, call.tls.key);
  const CURLcode code = curl_easy_perform(curl);
  curl_slist_free_all(headers);
  if (code != CURLE_OK) {
    return absl::UnavailableError(absl::StrCat("cannot reach ", call.url, ": ",
                                               curl_easy_strerror(code)));
  }
  response.status = StatusOf(curl);
  return response;
}

absl::StatusOr<HttpResponse> SendHttpWithRetries(const HttpCall& call,
                                                 const ProgressFn& progress,
                                                 const RetryPolicy& policy) {
  for (int failures = 1;; ++failures) {
    absl::StatusOr<HttpResponse> response = SendHttp(call);
    if ((response.ok() && !IsTransientStatus(response->status)) ||
        !WaitToRetry(response.value_or(HttpResponse()), failures, policy,
                     progress)) {
      return response;
    }
  }
}

absl::Status Download(const std::string& url, const std::string& token,
                      const Path& file, const ProgressFn& progress,
                      const RetryPolicy& policy) {
  int64_t furthest = 0;
  for (int fruitless = 0;;) {
    const Curl curl = NewRequest(url, token);
    ASSIGN_OR_RETURN(File output,
                     File::Open(file, O_WRONLY | O_CREAT | O_APPEND));
    const curl_off_t start = lseek(output.fd(), 0, SEEK_END);
    HttpResponse head;
    Transfer transfer{curl.get(), std::move(output), progress, start};
    curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl.get(), CURLOPT_RESUME_FROM_LARGE, start);
    curl_easy_setopt(curl.get(), CURLOPT_HEADERFUNCTION, OnHeader);
    curl_easy_setopt(curl.get(), CURLOPT_HEADERDATA, &head);
    curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, OnData);
    curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &transfer);
    const CURLcode code = curl_easy_perform(curl.get());
    RETURN_IF_ERROR(transfer.written);
    if (code == CURLE_OK) return transfer.file.Sync();
    head.status = StatusOf(curl.get());
    // If the server cannot resume the download, start again.
    const bool restart = code == CURLE_RANGE_ERROR || head.status == 416;
    if (restart) RemoveAll(file);
    const bool refused =
        !restart && head.status >= 400 && !IsTransientStatus(head.status);
    const int64_t reached = start + transfer.received;
    fruitless = reached > furthest ? 0 : fruitless + 1;
    furthest = std::max(furthest, reached);
    if (refused || !WaitToRetry(head, fruitless, policy, progress)) {
      return absl::UnavailableError(absl::StrCat("cannot download ", url, ": ",
                                                 curl_easy_strerror(code),
                                                 " (HTTP ", head.status, ")"));
    }
  }
}

std::string EscapeUrlPart(const std::string& text) {
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, text.c_str(), 0), curl_free);
  return escaped.get();
}

}  // namespace temper::net
