// Fetching the data files that a run needs and this machine lacks.
#pragma once

#include <atomic>

#include "absl/status/status.h"
#include "common/files.h"
#include "worker/daemon/link.h"

namespace temper {

bool LacksData(const v1::Assignment& assignment, const Path& run_folder);

// Waits for a coordinator that is away, and for another worker here that is
// fetching, until `abandon` is set.
absl::Status DownloadData(const Link& link, const v1::Assignment& assignment,
                          const Path& run_folder,
                          const std::atomic<bool>& abandon);

}  // namespace temper
