#include "coordinator/git/github.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/base/clock.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/base/tool.h"
#include "common/net/http_client.h"

namespace temper::coordinator {
namespace {

constexpr int kMostRedirects = 3;
constexpr int kMostPages = 100;

// From a header such as `<URL>; rel="prev", <URL>; rel="next"`.
std::string NextPage(const std::string& links) {
  for (const std::string_view link : absl::StrSplit(links, '<')) {
    if (absl::StrContains(link, R"(rel="next")")) {
      return std::string(link.substr(0, link.find('>')));
    }
  }
  return "";
}

Json BodyOf(const net::HttpResponse& response) {
  return Json::parse(response.body, nullptr, /*allow_exceptions=*/false);
}

}  // namespace

absl::Status GitHub::Judge(const absl::StatusOr<net::HttpResponse>& sent) {
  const absl::Time now = clock_.Steady();
  const auto back_off = [&](absl::Duration first) {
    not_before_ = std::max(
        not_before_,
        now + std::min(first * std::exp2(failures_++), absl::Hours(1)));
  };
  if (!sent.ok()) {
    back_off(absl::Seconds(1));
    return sent.status();
  }
  int64_t seconds = 0;
  if (absl::SimpleAtoi(sent->Header("retry-after"), &seconds)) {
    not_before_ = now + absl::Seconds(seconds);
  } else if (sent->Header("x-ratelimit-remaining") == "0" &&
             absl::SimpleAtoi(sent->Header("x-ratelimit-reset"), &seconds)) {
    const absl::Duration wait = absl::FromUnixSeconds(seconds) - clock_.Now();
    not_before_ = now + std::max(wait, absl::ZeroDuration()) + absl::Seconds(1);
  }
  if (sent->status < 400) return absl::OkStatus();
  const Json message = Member(BodyOf(*sent), "message");
  const std::string text = absl::StrCat(
      "GitHub answered ", sent->status, ": ",
      LastLine(message.is_string() ? message.get<std::string>() : ""));
  if (sent->status == 422) return BadInput(text);
  if (sent->status == 404) return absl::NotFoundError(text);
  // A 403 that is not a rate limit, such as a locked conversation, affects only
  // this request.
  if (sent->status == 403 && not_before_ <= now &&
      !absl::StrContainsIgnoreCase(text, "rate limit")) {
    return absl::PermissionDeniedError(text);
  }
  // A rate limit with no stated wait, a bad token, or a server error.
  if (not_before_ <= now) back_off(absl::Seconds(sent->status >= 500 ? 1 : 60));
  return absl::UnavailableError(text);
}

absl::StatusOr<net::HttpResponse> GitHub::Send(net::HttpCall call) {
  call.token = token_;
  call.headers = {"Accept: application/vnd.github+json",
                  "Content-Type: application/json",
                  "X-GitHub-Api-Version: 2022-11-28"};
  for (int hop = 0; hop <= kMostRedirects; ++hop) {
    if (!ready()) {
      return absl::UnavailableError("waiting for GitHub's rate limit");
    }
    if (!call.url.starts_with(api_ + "/")) {
      return absl::UnavailableError(
          "GitHub pointed to a URL outside `github_api`; the token is not sent "
          "there");
    }
    auto response = net::SendHttp(call);
    RETURN_IF_ERROR(Judge(response));
    if (response->ok()) return response;
    // A redirect, as for a repository that was renamed.
    call.url = response->Header("location");
  }
  return absl::UnavailableError("GitHub redirected too often");
}

absl::StatusOr<Json> GitHub::Change(const std::string& method,
                                    const std::string& path, const Json& body) {
  absl::SleepFor(changed_ + absl::Seconds(1) - SteadyNow());
  const auto response =
      Send({.method = method, .url = api_ + path, .body = DumpJson(body)});
  changed_ = SteadyNow();
  RETURN_IF_ERROR(response.status());
  failures_ = 0;
  return BodyOf(*response);
}

absl::StatusOr<Json> GitHub::Find(
    const std::string& path, const std::function<bool(const Json&)>& wanted) {
  std::string url = absl::StrCat(api_, path, "?per_page=100");
  for (int page = 0; page < kMostPages && !url.empty(); ++page) {
    ASSIGN_OR_RETURN(const net::HttpResponse response, Send({.url = url}));
    const Json items = BodyOf(response);
    if (!items.is_array()) return absl::UnavailableError("GitHub sent no list");
    const auto found = std::ranges::find_if(items, wanted);
    if (found != items.end()) return *found;
    url = NextPage(response.Header("link"));
  }
  return Json();
}

}  // namespace temper::coordinator
