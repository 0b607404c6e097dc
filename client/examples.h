// The examples that the build embeds.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "temper/v1/client_service.pb.h"

namespace temper::client {

using ExampleFolder = std::map<std::string, std::string>;  // Contents by name.

// Such as "starter".
ExampleFolder ExampleFiles(std::string_view folder);

// The task's campaign, recipes and data, sized for that model. Empty is the
// practice model.
ExampleFolder ExampleFiles(std::string_view task, std::string_view model);

bool IsExampleRecipe(std::string_view name);

// The example recipes for the campaign's task and model, ordered by file name.
std::vector<v1::SubmitRequest> ExampleSubmissions(const v1::Campaign& campaign);

}  // namespace temper::client
