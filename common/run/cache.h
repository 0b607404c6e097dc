// What runners keep in TEMPER_CACHE, under checksums.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/files.h"
#include "common/base/json_file.h"

namespace temper::run {

// One line for each file of the practice model, the transcripts and the
// checkpoints in `cache` that is missing or differs from its checksum. Leaves
// out `data/`, and folders without checksums, which a runner never trusts.
// Changes nothing, and is safe while runners use the cache.
std::vector<std::string> DamagedCacheFiles(const Path& cache);

// The file `name` of the cache's folder for `kind` and `key`. `make` gives its
// contents if it is missing or damaged, and other processes then wait for that.
absl::StatusOr<Path> CachedFile(
    std::string_view kind, const Json& key, std::string_view name,
    const std::function<absl::StatusOr<std::string>()>& make);

}  // namespace temper::run
