// Which jobs to start on the site's scheduler, and which are over. The life of
// a launch:
//
//   asked --given a token and submitted--> waiting --its worker calls-->
//   working any --its job ends or fails, its worker leaves, or no run needs
//   it--> ended
#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "coordinator/state/caller.h"
#include "coordinator/state/decision.h"
#include "coordinator/state/state.h"
#include "temper/v1/run.pb.h"
#include "temper/v1/worker_service.pb.h"

namespace temper::coordinator {

// What the scheduler says of a job.
struct JobStatus {
  bool over = false;
  std::string reason;  // Why it waits, or how it ended.
};
using JobStatuses = std::map<std::string, JobStatus>;  // By name.

struct LaunchPolicy {
  // How long a run waits for an existing worker before a new one is started.
  absl::Duration delay = absl::Seconds(2);
  // How long a job may take to start before it is replaced.
  absl::Duration start_timeout = absl::Hours(12);
};

// Ends the launches that are over, and notes why the others wait. `jobs` must
// have been listed after the last submission. `listening` is when the
// coordinator began to receive workers' calls.
void ReconcileLaunches(const JobStatuses& jobs, const LaunchPolicy& policy,
                       absl::Time listening, Decision& decision);

// Asks for a job for each waiting run that has none, up to the cap, and cancels
// jobs that no run needs. After launches that did no work it backs off
// exponentially, up to ten minutes. If a secret run is blocked by the cap, a
// public worker is drained.
void PlanLaunches(const LaunchPolicy& policy, Decision& decision);

// FAILED_PRECONDITION without a launcher. Returns the launch's id.
absl::StatusOr<int> AskForProbe(Decision& decision);

// Also revokes its token. Does nothing if it has already ended.
void EndLaunch(int id, const std::string& reason, Decision& decision);

// Binds the caller's launch to the first worker that calls. False for any
// other.
bool JoinLaunch(const Caller& caller, const v1::SyncRequest& request,
                Decision& decision);

// Whether a worker of this launch has nothing more to wait for.
bool LaunchIsDone(const State& state, int launch);

// What a queued run waits for, if that is up to the launcher.
std::optional<std::string> LaunchWait(const State& state, const v1::Run& run,
                                      absl::Time now);

}  // namespace temper::coordinator
