// Reading a launcher's file. docs/gpus.md is the reference.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/files.h"
#include "coordinator/launch/scheduler.h"
#include "coordinator/schedule/launches.h"
#include "coordinator/state/change.h"

namespace temper::coordinator {

struct LauncherSetup {
  LauncherFacts facts;
  LaunchPolicy policy;
  std::unique_ptr<Scheduler> scheduler;
  JobOrder job;         // What all jobs share. It may lack TEMPER_SERVER.
  absl::Duration poll;  // The time between polls of the scheduler.
};

// `jobs` is where jobs keep their files, unless the file says otherwise.
absl::StatusOr<LauncherSetup> ReadLauncherFile(const Path& path,
                                               const Path& jobs);

}  // namespace temper::coordinator
