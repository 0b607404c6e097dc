// What `temper analyze` prints.
#pragma once

#include <string>

#include "common/base/json_file.h"

namespace temper::client {

// For what Analyze gives.
std::string EffectsText(const Json& analysis);

// For what ImportanceJson gives: a table, and the curves of the settings that
// seem to matter. `noun` is what was scored.
std::string ImportanceText(const Json& analysis, std::string_view noun);

// The best few of its `rows` that have no score. Empty if all have one.
std::string PredictionsText(const Json& analysis);

}  // namespace temper::client
