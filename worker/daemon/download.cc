#include "worker/daemon/download.h"

#include <algorithm>
#include <atomic>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "common/data_files.h"
#include "common/files.h"
#include "common/home.h"
#include "common/status.h"
#include "worker/daemon/link.h"

namespace temper {
namespace {

// Calls `attempt` again while `passing` accepts its error.
template <typename Attempt, typename Passing>
auto Persist(const std::atomic<bool>& abandon, Attempt attempt,
             Passing passing) {
  while (true) {
    auto result = attempt();
    if (abandon || !passing(result.status())) return result;
    absl::SleepFor(absl::Milliseconds(200));
  }
}

bool IsAway(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status) ||
         absl::IsDeadlineExceeded(status);
}

}  // namespace

bool LacksData(const v1::Assignment& assignment, const Path& run_folder) {
  return std::ranges::any_of(DataOf(assignment.job().campaign()),
                             [&](const CampaignData& data) {
                               return !FindData(data.file, run_folder).ok();
                             });
}

absl::Status DownloadData(const Link& link, const v1::Assignment& assignment,
                          const Path& run_folder,
                          const std::atomic<bool>& abandon) {
  const auto get = [&](const std::string& name) -> absl::StatusOr<std::string> {
    if (abandon) return absl::CancelledError("the run was dropped");
    return Persist(
        abandon, [&] { return link.GetData(assignment.attempt(), name); },
        IsAway);
  };
  for (const CampaignData& data : DataOf(assignment.job().campaign())) {
    if (FindData(data.file, run_folder).ok()) continue;
    const Path turns = data.secret ? run_folder : CacheFolder() / "downloads";
    RETURN_IF_ERROR(MakeFolder(turns));
    // On a disk without locks, each fetches for itself.
    const auto turn = Persist(
        abandon, [&] { return LockFolder(turns, /*wait=*/false); },
        absl::IsFailedPrecondition);
    RETURN_IF_ERROR(FetchData(data, run_folder, get));
  }
  return absl::OkStatus();
}

}  // namespace temper
