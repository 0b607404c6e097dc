// Fetching the data files that a run needs and this machine lacks.
#pragma once

#include <atomic>

#include "absl/status/status.h"
#include "common/base/files.h"
#include "worker/daemon/link.h"

namespace temper::daemon {

// Checks the copies that are here, and replaces any that is damaged.
// Retries while the coordinator is unreachable, and waits for any other
// download on this machine. Gives up when `abandon` is set.
absl::Status DownloadData(const Link& link, const v1::Assignment& assignment,
                          const Path& run_folder,
                          const std::atomic<bool>& abandon);

}  // namespace temper::daemon
