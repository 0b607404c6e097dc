// What a newcomer or an agent needs to know of a campaign, in about two pages.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "client/connection.h"
#include "common/base/json_file.h"

namespace temper::client {

struct Brief {
  Json json;
  std::string text;
};

absl::StatusOr<Brief> WriteBrief(Connection& connection,
                                 const std::string& name);

}  // namespace temper::client
