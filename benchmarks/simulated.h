// Searches among made-up recipes, whose true scores are known.
#pragma once

#include <string_view>

namespace temper {

// Prints both rankings' figures, on the same runs, for the cases whose names
// have `part`. Returns whether every target that they bear on is met.
bool BenchSimulated(int campaigns, std::string_view part);

}  // namespace temper
