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

namespace temper {

// What the scheduler says of a job.
struct JobStatus {
  bool over = false;
  std::string reason;  // Why it waits, or how it ended.
};
using JobStatuses = std::map<std::string, JobStatus>;  // By name.

struct LaunchPolicy {
  // How long a run waits for a worker that is there before one is started.
  absl::Duration delay = absl::Seconds(2);
  // How long a job may take to start before it is replaced.
  absl::Duration start_timeout = absl::Hours(12);
};

// Ends the launches that are over, and notes why the others wait. `jobs` is
// newer than every submission. Workers have been heard since `listening`.
void ReconcileLaunches(const JobStatuses& jobs, const LaunchPolicy& policy,
                       absl::Time listening, Decision& decision);

// Asks for a job for each waiting run that has none, up to the cap, and takes
// back those that no run needs. After launches that did no work, it pauses:
// twice as long after each, up to ten minutes. A secret run that finds the cap
// reached has a public worker drained.
void PlanLaunches(const LaunchPolicy& policy, Decision& decision);

// FAILED_PRECONDITION without a launcher. Returns the launch's id.
absl::StatusOr<int> AskForProbe(Decision& decision);

// Ends its token with it. Does nothing if it has ended.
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

}  // namespace temper
