// One attempt on a worker, from its runner's start to its acknowledged result.
#pragma once

#include <atomic>
#include <future>
#include <optional>

#include "common/runner_process.h"
#include "worker/daemon/link.h"
#include "worker/daemon/spool.h"

namespace temper {

// Not thread-safe. Destroying it kills the runner and wipes the run's folder,
// which may hold secrets, unless that has a result still to be delivered.
class Supervisor {
 public:
  // Starts a runner in `runner.folder`, once the job's data is here. One that
  // cannot start becomes the attempt's result.
  Supervisor(const std::string& worker, v1::Assignment assignment,
             RunnerProcess::Options runner, const Link& link);
  // Takes over what a dead daemon left in `folder`.
  Supervisor(Spooled spooled, Path folder, const Link& link);
  ~Supervisor();

  // Whether there is something to say at once. Cheap enough to poll.
  bool HasNews();

  // The result comes only once the log and the weights have reached the
  // coordinator.
  v1::Report News();

  // The coordinator wants no more of this attempt.
  void Drop();

  // The coordinator has stored `report`.
  void Acknowledge(const v1::Report& report);

  const v1::Assignment& assignment() const { return assignment_; }
  // Whether the runner has ended with a result that is worth keeping.
  bool has_result() const;

 private:
  void Start(const absl::Status& ready);
  bool HasStarted();
  bool HasEnded();
  bool HasWeights() const;
  absl::Status Deliver();

  v1::Assignment assignment_;
  Path folder_;
  const Link& link_;
  std::string dead_worker_;
  RunnerProcess::Options options_;
  std::optional<RunnerProcess> runner_;
  std::optional<v1::Result> result_;
  int64_t log_offset_ = 0;
  bool behind_ = false;  // With the log.
  bool dropped_ = false;
  // Data and weights travel on a thread, so that the lease is renewed
  // meanwhile.
  std::future<absl::Status> download_;
  std::future<absl::Status> delivery_;
  std::atomic<bool> abandon_ = false;
  bool delivered_ = false;
};

}  // namespace temper
