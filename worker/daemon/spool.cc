#include "worker/daemon/spool.h"

#include <fcntl.h>

#include "common/base/status.h"
#include "common/run/run_folder.h"

namespace temper::daemon {
namespace {

constexpr std::string_view kWorkerFile = "spool-worker";
constexpr std::string_view kAssignmentFile = "spool-assignment.json";
constexpr std::string_view kOutcomeFile = "spool-result.json";

}  // namespace

absl::Status SpoolAttempt(const Path& folder, const std::string& worker,
                          v1::Assignment assignment) {
  assignment.clear_job();
  RETURN_IF_ERROR(WriteFile(folder / kWorkerFile, worker, {.sync = false}));
  return run::WriteMessage(folder / kAssignmentFile, assignment,
                           {.sync = false});
}

absl::Status SpoolResult(const Path& folder, const v1::Result& result) {
  for (const std::string& name : ListFolder(folder / run::kWeightsFolder)) {
    RETURN_IF_ERROR(SyncFile(folder / run::kWeightsFolder / name));
  }
  return run::WriteMessage(folder / kOutcomeFile, result,
                           {.secret = true, .sync = false});
}

void WipeRun(const Path& folder, bool keep_weights) {
  for (const std::string& name : ListFolder(folder)) {
    if (name.starts_with("spool-") || name == run::kLogFile ||
        (keep_weights && name == run::kWeightsFolder)) {
      continue;
    }
    RemoveAll(folder / name);
  }
}

absl::StatusOr<Spooled> ReadSpool(const Path& folder) {
  Spooled spooled;
  ASSIGN_OR_RETURN(spooled.worker, ReadFile(folder / kWorkerFile));
  RETURN_IF_ERROR(
      run::ReadMessage(folder / kAssignmentFile, spooled.assignment));
  if (!run::ReadMessage(folder / kOutcomeFile, spooled.result.emplace()).ok()) {
    spooled.result.reset();
  }
  return spooled;
}

}  // namespace temper::daemon
