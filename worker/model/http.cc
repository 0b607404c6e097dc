#include "worker/model/http.h"

#include <curl/curl.h>
#include <fcntl.h>

#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/home.h"
#include "common/status.h"

namespace temper {
namespace {

using Curl = std::unique_ptr<CURL, void (*)(CURL*)>;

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
  for (const char* name :
       {"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const std::string bundle = Env(name); !bundle.empty()) {
      curl_easy_setopt(curl.get(), CURLOPT_CAINFO, bundle.c_str());
    }
  }
  return curl;
}

int StatusOf(CURL* curl) {
  long status = 0;  // NOLINT(google-runtime-int): libcurl's type.
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return status;
}

size_t OnHeader(char* data, size_t /*one*/, size_t size, HttpHead* head) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(std::string_view(data, size), absl::MaxSplits(':', 1));
  head->headers[absl::AsciiStrToLower(parts.first)] =
      absl::StripAsciiWhitespace(parts.second);
  return size;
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

absl::StatusOr<HttpHead> Head(const std::string& url,
                              const std::string& token) {
  const Curl curl = NewRequest(url, token);
  HttpHead head;
  curl_easy_setopt(curl.get(), CURLOPT_NOBODY, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_HEADERFUNCTION, OnHeader);
  curl_easy_setopt(curl.get(), CURLOPT_HEADERDATA, &head);
  if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK) {
    return absl::UnavailableError(
        absl::StrCat("cannot reach ", url, ": ", curl_easy_strerror(code)));
  }
  head.status = StatusOf(curl.get());
  return head;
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
    // A server that cannot resume makes us start again.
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

}  // namespace temper
