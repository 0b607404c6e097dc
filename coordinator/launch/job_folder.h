// The private folder of a job that shares a disk with the coordinator.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "coordinator/launch/scheduler.h"
#include "coordinator/schedule/launches.h"

namespace temper::coordinator {

inline constexpr const char* kJobLog = "log.txt";

// Makes `folder` with the job's token. Returns its whole environment.
absl::StatusOr<std::map<std::string, std::string>> PrepareJobFolder(
    const Path& folder, const JobOrder& order);

// Every job with a folder in `parent`, marked as over, with the end of its log
// as the reason.
JobStatuses JobsWithFolders(const Path& parent, const std::string& prefix);

}  // namespace temper::coordinator
