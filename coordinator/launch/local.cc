// Jobs as processes of this machine. They end with the coordinator.

#include <map>

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/subprocess.h"
#include "common/base/tool.h"
#include "coordinator/launch/job_folder.h"
#include "coordinator/launch/scheduler.h"
#include "coordinator/schedule/launches.h"

namespace temper::coordinator {
namespace {

class LocalScheduler final : public Scheduler {
 public:
  explicit LocalScheduler(Path folder) : folder_(std::move(folder)) {}

  absl::Status Start(const JobOrder& order) override {
    const Path own = folder_ / order.name;
    Subprocess::Options job{.command = order.command, .output = own / kJobLog};
    ASSIGN_OR_RETURN(job.command[0], FindTool(job.command[0]));
    ASSIGN_OR_RETURN(job.environment, PrepareJobFolder(own, order));
    job.environment.try_emplace("TMPDIR", own);
    ASSIGN_OR_RETURN(auto process, Subprocess::Start(job));
    processes_[order.name] = std::move(process);
    return absl::OkStatus();
  }

  absl::StatusOr<JobStatuses> List(const std::string& prefix) override {
    JobStatuses jobs = JobsWithFolders(folder_, prefix);
    for (const auto& [name, process] : processes_) {
      if (!process->Wait(absl::ZeroDuration())) jobs[name] = {};
    }
    return jobs;
  }

  absl::Status Remove(const std::string& name) override {
    if (const auto job = processes_.extract(name)) {
      job.mapped()->Stop(absl::Seconds(5));
    }
    RemoveAll(folder_ / name);
    return absl::OkStatus();
  }

 private:
  const Path folder_;
  std::map<std::string, std::unique_ptr<Subprocess>> processes_;
};

}  // namespace

std::unique_ptr<Scheduler> MakeLocalScheduler(const Path& jobs) {
  return std::make_unique<LocalScheduler>(jobs);
}

}  // namespace temper::coordinator
