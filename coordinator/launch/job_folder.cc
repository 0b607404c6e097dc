#include "coordinator/launch/job_folder.h"

#include <map>

#include "common/base/files.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/base/tool.h"
#include "coordinator/launch/scheduler.h"
#include "coordinator/schedule/launches.h"

namespace temper::coordinator {

absl::StatusOr<std::map<std::string, std::string>> PrepareJobFolder(
    const Path& folder, const JobOrder& order) {
  RETURN_IF_ERROR(MakeFolder(folder, /*secret=*/true));
  std::map<std::string, std::string> environment = order.environment;
  environment["TEMPER_TOKEN"] = environment["TEMPER_CA"] = "";
  environment[kGitHubTokenVariable] = "";
  RETURN_IF_ERROR(WriteFile(environment["TEMPER_TOKEN_FILE"] = folder / "token",
                            order.token, {.secret = true}));
  if (!order.authority.empty()) {
    RETURN_IF_ERROR(WriteFile(environment["TEMPER_CA"] = folder / "ca.pem",
                              order.authority));
  }
  return environment;
}

JobStatuses JobsWithFolders(const Path& parent, const std::string& prefix) {
  JobStatuses jobs;
  for (const std::string& name : ListFolder(parent)) {
    if (!name.starts_with(prefix)) continue;
    const std::string words =
        LastLine(ReadFile(parent / name / kJobLog, 1 << 20).value_or(""));
    jobs[name] = {true,
                  words.empty() ? "its job ended" : "its job ended: " + words};
  }
  return jobs;
}

}  // namespace temper::coordinator
