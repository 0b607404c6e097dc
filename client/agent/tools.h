// What an agent can do over the Model Context Protocol. None reads a file of
// this machine.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/connection.h"
#include "common/base/json_file.h"

namespace temper::client {

struct Answer {
  std::string text;
  Json data;  // An object.
};

struct Tool {
  std::string name;
  std::string description;
  Json parameters;  // JSON Schemas, by name.
  std::vector<std::string> required;
  bool changes = false;
  // The arguments have been checked against the parameters' types.
  std::function<absl::StatusOr<Answer>(Connection&, const Json& arguments)>
      call;
};

// For that campaign; an empty name is the only open one.
std::vector<Tool> AgentTools(const std::string& campaign);

}  // namespace temper::client
