// A worker: pulls runs from the coordinator and has a runner do each.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "worker/daemon/supervisor.h"

namespace temper {

// Not thread-safe. Runners die with the thread that calls Tick.
class Daemon {
 public:
  struct Options {
    std::string name;
    Endpoint coordinator;
    v1::Machine machine;
    Path work_folder;  // May be shared with other daemons.
    // The program, its threads over all runs, and its periods.
    RunnerProcess::Options runner;
  };

  // Also wipes what dead daemons left in the work folder.
  static absl::StatusOr<std::unique_ptr<Daemon>> Start(const Options& options);

  // Stops the runners, and hands their runs back if the coordinator answers.
  ~Daemon();

  // One exchange with the coordinator, taking about a second at most. After an
  // error nothing is lost: the runner goes on, and the next call says it again.
  absl::Status Tick();

  const std::string& id() const { return id_; }

 private:
  Daemon(const Options& options, Path folder, File lock);

  std::string id_;
  v1::Machine machine_;
  RunnerProcess::Options runner_;
  File lock_;
  Link link_;
  std::map<int, std::unique_ptr<Supervisor>> attempts_;  // By run.
};

}  // namespace temper
