#include "worker/daemon/download.h"

#include <atomic>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/run/data_files.h"
#include "common/run/run_folder.h"
#include "worker/daemon/link.h"

namespace temper::daemon {
namespace {

// Retries `attempt` while `is_transient` accepts its error.
template <typename Attempt, typename IsTransient>
auto Retry(const std::atomic<bool>& abandon, Attempt attempt,
           IsTransient is_transient) {
  while (true) {
    auto result = attempt();
    if (abandon || !is_transient(result.status())) return result;
    absl::SleepFor(absl::Milliseconds(200));
  }
}

bool IsUnreachable(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status) ||
         absl::IsDeadlineExceeded(status);
}

}  // namespace

absl::Status DownloadData(const Link& link, const v1::Assignment& assignment,
                          const Path& run_folder,
                          const std::atomic<bool>& abandon) {
  const auto get = [&](const std::string& name) -> absl::StatusOr<std::string> {
    if (abandon) return absl::CancelledError("the run was dropped");
    return Retry(
        abandon, [&] { return link.GetData(assignment.attempt(), name); },
        IsUnreachable);
  };
  for (const run::CampaignData& data :
       run::DataOf(assignment.job().campaign())) {
    if (run::FindData(data.file, run_folder).ok()) continue;
    const Path lock_folder =
        data.secret ? run_folder : CacheFolder() / "downloads";
    RETURN_IF_ERROR(MakeFolder(lock_folder));
    // One worker downloads at a time. If the file system has no locks, each
    // downloads its own copy.
    const auto lock = Retry(
        abandon, [&] { return LockFolder(lock_folder, /*wait=*/false); },
        absl::IsFailedPrecondition);
    RETURN_IF_ERROR(run::FetchData(data, run_folder, get));
  }
  return absl::OkStatus();
}

absl::Status DownloadWeights(const Link& link, const v1::Assignment& assignment,
                             const Path& run_folder,
                             const std::atomic<bool>& abandon) {
  if (!assignment.job().has_trained()) return absl::OkStatus();
  const auto fetch = [&]() -> absl::StatusOr<bool> {
    RETURN_IF_ERROR(link.GetStoredWeights(
        assignment.attempt(), run_folder / run::kStoredFolder, abandon));
    return true;
  };
  absl::Status status = Retry(abandon, fetch, IsUnreachable).status();
  if (!absl::IsNotFound(status) && !absl::IsDataLoss(status)) return status;
  return WriteFile(run_folder / run::kLogFile,
                   absl::StrCat("training, since the stored weights cannot be "
                                "used: ",
                                status.message(), "\n"),
                   {.sync = false});
}

}  // namespace temper::daemon
