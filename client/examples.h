// The recipes that the build embeds for the demo.
#pragma once

#include <vector>

#include "temper/v1/client_service.pb.h"

namespace temper {

// Those sized for the campaign's task and model, by their files' names.
std::vector<v1::SubmitRequest> ExampleSubmissions(const v1::Campaign& campaign);

}  // namespace temper
