// Fetching the data files and weights that a run needs and this machine lacks.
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

// Fetches the weights that the job is to score, with the same patience. If they
// are gone or damaged, says so in the run's log, and leaves the runner to
// train.
absl::Status DownloadWeights(const Link& link, const v1::Assignment& assignment,
                             const Path& run_folder,
                             const std::atomic<bool>& abandon);

}  // namespace temper::daemon
