#include "common/net/http_client.h"

#include <curl/curl.h>
#include <fcntl.h>

#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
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

absl::Status Download(const std::string& url, const std::string& token,
                      const Path& file, const ProgressFn& progress) {
  constexpr int kMaxFruitlessTries = 4;
  int64_t furthest = 0;
  for (int fruitless = 0;;) {
    const Curl curl = NewRequest(url, token);
    ASSIGN_OR_RETURN(File output,
                     File::Open(file, O_WRONLY | O_CREAT | O_APPEND));
    const curl_off_t start = std::filesystem::file_size(file);
    Transfer transfer{curl.get(), std::move(output), progress, start};
    curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl.get(), CURLOPT_RESUME_FROM_LARGE, start);
    curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, OnData);
    curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &transfer);
    const CURLcode code = curl_easy_perform(curl.get());
    RETURN_IF_ERROR(transfer.written);
    if (code == CURLE_OK) return transfer.file.Sync();
    // If the server cannot resume the download, start again.
    if (code == CURLE_RANGE_ERROR || StatusOf(curl.get()) == 416) {
      RemoveAll(file);
    }
    const int64_t reached = start + transfer.received;
    fruitless = reached > furthest ? 0 : fruitless + 1;
    furthest = std::max(furthest, reached);
    if (fruitless == kMaxFruitlessTries) {
      return absl::UnavailableError(
          absl::StrCat("cannot download ", url, ": ", curl_easy_strerror(code),
                       " (HTTP ", StatusOf(curl.get()), ")"));
    }
    absl::SleepFor(absl::Milliseconds(500) * fruitless);
  }
}

}  // namespace temper::net
