// Simple stories from a small grammar. Each comes back to its own words, so
// context helps.
#pragma once

#include <cstdint>
#include <string>

#include "common/random.h"

namespace temper {

// A story a line, until there are `bytes`.
std::string WriteStories(int64_t bytes, Random random);

}  // namespace temper
