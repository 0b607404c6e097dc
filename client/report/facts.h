// Everything that a campaign's report says, as the JSON form of the report.
#pragma once

#include <string>

#include "client/connection.h"
#include "common/base/json_file.h"

namespace temper::client {

absl::StatusOr<Json> GatherFacts(Connection& connection,
                                 const std::string& campaign);

}  // namespace temper::client
