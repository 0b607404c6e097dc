// How a route reads its parameters, and asks the client service.
#pragma once

#include <string>

#include "absl/strings/numbers.h"
#include "common/net/http_server.h"
#include "coordinator/service/call.h"

namespace temper::coordinator {

// 0 if it is missing.
inline absl::StatusOr<int> Number(const net::HttpRequest& request,
                                  const std::string& name) {
  const std::string text = request.Parameter(name);
  int number = 0;
  if (text.empty() || absl::SimpleAtoi(text, &number)) return number;
  return BadInput(name, " must be a whole number");
}

template <typename Response, typename Request>
absl::StatusOr<Response> Ask(const Call& call, const Request& request) {
  Response response;
  RETURN_IF_ERROR(Serve(call, request, response));
  return response;
}

}  // namespace temper::coordinator
