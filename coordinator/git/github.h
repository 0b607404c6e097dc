// A client for GitHub's REST API that follows its documented rate limits.
#pragma once

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/clock.h"
#include "common/base/json_file.h"
#include "common/net/http_client.h"

namespace temper::coordinator {

// Not thread-safe: GitHub wants one request at a time.
class GitHub {
 public:
  GitHub(std::string api, std::string token, const Clock& clock)
      : api_(std::move(api)), token_(std::move(token)), clock_(clock) {}

  // False while backing off after a rate limit or a server error. Requests
  // return UNAVAILABLE until then.
  bool ready() const { return clock_.Steady() >= not_before_; }

  // `path` starts with a slash. Changes are a second apart. Any error but
  // UNAVAILABLE concerns this request alone: NOT_FOUND is a 404.
  absl::StatusOr<Json> Change(const std::string& method,
                              const std::string& path, const Json& body);

  // The first item, over all the pages of a list, that `wanted` accepts, or
  // null.
  absl::StatusOr<Json> Find(const std::string& path,
                            const std::function<bool(const Json&)>& wanted);

 private:
  absl::StatusOr<net::HttpResponse> Send(net::HttpCall call);
  absl::Status Judge(const absl::StatusOr<net::HttpResponse>& sent);

  const std::string api_;
  const std::string token_;
  const Clock& clock_;
  absl::Time not_before_;
  absl::Time changed_;
  int failures_ = 0;
};

}  // namespace temper::coordinator
