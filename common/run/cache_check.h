// Finds damage in what runners keep in TEMPER_CACHE.
#pragma once

#include <string>
#include <vector>

#include "common/base/files.h"

namespace temper::run {

// One line for each file of the practice model, the transcripts and the
// checkpoints in `cache` that is missing or differs from its checksum. Leaves
// out `data/`, and folders without checksums, which a runner never trusts.
// Changes nothing, and is safe while runners use the cache.
std::vector<std::string> DamagedCacheFiles(const Path& cache);

}  // namespace temper::run
