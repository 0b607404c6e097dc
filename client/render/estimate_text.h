// What `temper check --campaign` says a run will need.
#pragma once

#include <string>

#include "common/base/json_file.h"
#include "temper/v1/resources.pb.h"

namespace temper::client {

// With an entry in `memory` for each number of GPUs that the campaign allows.
Json EstimateJson(const v1::Campaign& campaign, const v1::Recipe& recipe);

std::string EstimateText(const Json& estimate);

}  // namespace temper::client
