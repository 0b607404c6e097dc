// The routes behind the page's curves, comparisons and settings.
// docs/cli.md has their parameters.
#pragma once

#include "common/base/json_file.h"
#include "common/net/http_server.h"
#include "coordinator/service/call.h"

namespace temper::coordinator {

// The settings of a page of PRs, as they differ from the `defaults`.
absl::StatusOr<Json> SettingsRoute(const Call& call,
                                   const net::HttpRequest& request);

// The training losses of some PRs' public runs, also while they train.
absl::StatusOr<Json> CurvesRoute(const Call& call,
                                 const net::HttpRequest& request);

// As `temper compare`.
absl::StatusOr<Json> CompareRoute(const Call& call,
                                  const net::HttpRequest& request);

// As `temper analyze`.
absl::StatusOr<Json> ImportanceRoute(const Call& call,
                                     const net::HttpRequest& request);

}  // namespace temper::coordinator
