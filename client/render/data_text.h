// The summary of a user's data, and the warnings about it.
#pragma once

#include <string>
#include <vector>

#include "common/base/json_file.h"
#include "temper/v1/resources.pb.h"

namespace temper::client {

// `summary` is the runner's. Empty if it is null.
std::string DataText(const Json& summary);

// With a `recipe`, also those about training it on this model.
std::vector<std::string> DataWarnings(const Json& summary,
                                      const v1::Recipe* recipe = nullptr);

// The same, and any about the campaign's score.
std::vector<std::string> CampaignWarnings(const v1::Campaign& campaign,
                                          const Json& summary,
                                          const v1::Recipe* recipe = nullptr);

// On standard error.
void PrintWarnings(const std::vector<std::string>& warnings);

}  // namespace temper::client
