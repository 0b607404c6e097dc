// What a run's folder holds so that its result outlives the daemon.
#pragma once

#include <optional>
#include <string>

#include "common/files.h"
#include "temper/v1/worker_service.pb.h"

namespace temper {

struct Spooled {
  std::string worker;         // The id that the attempt was granted to.
  v1::Assignment assignment;  // Without its job.
  std::optional<v1::Result> result;
};

absl::Status SpoolAttempt(const Path& folder, const std::string& worker,
                          v1::Assignment assignment);

// The weights reach the disk first. So a power cut may cost a result, whose run
// is then done again, but never leaves one with damaged weights.
absl::Status SpoolResult(const Path& folder, const v1::Result& result);

// Removes all but the spool, the log and, if they are to be kept, the weights.
void WipeRun(const Path& folder, bool keep_weights);

absl::StatusOr<Spooled> ReadSpool(const Path& folder);

}  // namespace temper
