// The page's data: the client service's calls, as the JSON that the CLI prints.
#pragma once

#include <span>

#include "common/base/json_file.h"
#include "common/net/http_server.h"
#include "coordinator/service/call.h"

namespace temper::coordinator {

struct ApiRoute {
  std::string_view path;
  absl::StatusOr<Json> (*answer)(const Call& call,
                                 const net::HttpRequest& request);
  // Whether it may take seconds. Its answer must depend only on the parameters
  // `campaign` and `metric`.
  bool slow = false;
};

std::span<const ApiRoute> ApiRoutes();

}  // namespace temper::coordinator
