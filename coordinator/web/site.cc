#include "coordinator/web/site.h"

#include <algorithm>

#include "common/base/home.h"
#include "common/base/resources.h"
#include "coordinator/web/api.h"
#include "coordinator/web/gauges.h"

namespace temper::coordinator {
namespace {

constexpr const char* kJsonType = "application/json";

net::HttpReply Failure(const absl::Status& status) {
  static constexpr std::pair<absl::StatusCode, int> kCodes[] = {
      {absl::StatusCode::kInvalidArgument, 400},
      {absl::StatusCode::kUnauthenticated, 401},
      {absl::StatusCode::kPermissionDenied, 403},
      {absl::StatusCode::kNotFound, 404},
      {absl::StatusCode::kResourceExhausted, 429}};
  net::HttpReply reply{.status = 500,
                       .type = kJsonType,
                       .body = DumpJson({{"error", status.message()}})};
  for (const auto& [code, number] : kCodes) {
    if (code == status.code()) reply.status = number;
  }
  if (reply.status == 401) reply.headers["WWW-Authenticate"] = "Bearer";
  return reply;
}

// They hold no data, so they need no token.
net::HttpReply PageFile(std::string_view path) {
  const std::string name =
      absl::StrCat("page", path == "/" ? "/index.html" : path);
  const auto file = std::ranges::find(AllResources(), name, &Resource::path);
  if (file == AllResources().end()) {
    return Failure(absl::NotFoundError("there is no such page"));
  }
  const char* type = name.ends_with(".html")  ? "text/html"
                     : name.ends_with(".css") ? "text/css"
                                              : "text/javascript";
  return {.type = absl::StrCat(type, "; charset=utf-8"),
          .body = std::string(file->content),
          .headers = {{"Cache-Control", "no-cache"},
                      {"Referrer-Policy", "no-referrer"},
                      {"Content-Security-Policy",
                       "default-src 'self'; img-src data:; base-uri 'none'; "
                       "form-action 'none'; frame-ancestors 'none'"}}};
}

}  // namespace

std::vector<std::string> Site::Paths() {
  std::vector<std::string> paths = {"/", "/healthz", "/metrics"};
  for (const ApiRoute& route : ApiRoutes()) paths.emplace_back(route.path);
  return paths;
}

absl::Status Site::Admit(const net::HttpRequest& request) const {
  if (needs_token_) {
    return access_.Admit(request.authorization, Permission::kViewer).status();
  }
  // Check the Host header, to prevent DNS rebinding attacks.
  if (IsLoopback(request.host)) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "address this page as localhost, or start the coordinator with "
      "--http-token");
}

net::HttpReply Site::Answer(const net::HttpRequest& request) const {
  if (request.path == "/healthz") {
    if (!service_.ledger.health().ok()) {
      return {.status = 503, .body = "the store cannot be written\n"};
    }
    if (!service_.weight_store.health().ok()) {
      return {.status = 503, .body = "weights cannot be stored\n"};
    }
    return {.body = "ok\n"};
  }
  const auto route =
      std::ranges::find(ApiRoutes(), request.path, &ApiRoute::path);
  if (route == ApiRoutes().end() && request.path != "/metrics") {
    return PageFile(request.path);
  }
  if (const absl::Status admitted = Admit(request); !admitted.ok()) {
    return Failure(admitted);
  }
  if (route == ApiRoutes().end()) {
    return {.type = net::kMetricsType,
            .body = GaugesText(service_) + totals_.Text()};
  }
  const auto answer = [&] {
    return route->answer(Call(service_, Caller()), request);
  };
  const absl::StatusOr<Json> json =
      route->slow ? slow_answers_.Get(
                        service_.ledger,
                        DumpJson({request.path, request.Parameter("campaign"),
                                  request.Parameter("metric")}),
                        answer)
                  : answer();
  if (!json.ok()) return Failure(json.status());
  return {.type = kJsonType,
          .body = DumpJson(*json),
          .headers = {{"Cache-Control", "no-store"}}};
}

}  // namespace temper::coordinator
