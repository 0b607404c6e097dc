// Simple stories from a small grammar. Each reuses its own words, so context
// helps.
#pragma once

#include <cstdint>
#include <string>

#include "common/base/random.h"

namespace temper::experiments::ablation {

// One story per line, until the text has at least `bytes`.
std::string WriteStories(int64_t bytes, Random random);

}  // namespace temper::experiments::ablation
