// The page's data: the client service's calls, as the JSON that the CLI prints.
#pragma once

#include <span>

#include "common/http_server.h"
#include "common/json_file.h"
#include "coordinator/service/call.h"

namespace temper {

struct ApiRoute {
  std::string_view path;
  absl::StatusOr<Json> (*answer)(const Call& call, const HttpRequest& request);
};

std::span<const ApiRoute> ApiRoutes();

}  // namespace temper
