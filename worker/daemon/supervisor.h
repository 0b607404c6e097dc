// One attempt on a worker, from its runner's start to its acknowledged result.
#pragma once

#include <atomic>
#include <future>
#include <optional>

#include "common/run/runner_process.h"
#include "worker/daemon/link.h"
#include "worker/daemon/spool.h"

namespace temper::daemon {

// Not thread-safe. Destroying it kills the runner and wipes the run's folder,
// which may hold secrets, unless that has a result still to be delivered.
class Supervisor {
 public:
  // Starts a runner in `runner.folder`, once the job's data is here. If it
  // cannot start, that failure is the attempt's result.
  Supervisor(const std::string& worker, v1::Assignment assignment,
             run::RunnerProcess::Options runner, const Link& link);
  // Takes over what a dead daemon left in `folder`.
  Supervisor(Spooled spooled, Path folder, const Link& link);
  ~Supervisor();

  // Whether a report should be sent right away. Cheap enough to poll.
  bool HasReport();

  // The next report. It includes the result only once the log and the weights
  // have reached the coordinator, however long that takes. If the weights are
  // damaged meanwhile, the result is an infrastructure failure.
  v1::Report MakeReport();

  // The coordinator has told the worker to drop this attempt.
  // If `preempted`, its checkpoints stay.
  void Drop(bool preempted);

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
  absl::Status UploadWeights();

  v1::Assignment assignment_;
  Path folder_;
  const Link& link_;
  std::string dead_worker_;
  run::RunnerProcess::Options options_;
  std::optional<run::RunnerProcess> runner_;
  std::optional<v1::Result> result_;
  Checksums weights_;  // Taken as soon as the runner ends.
  int64_t log_offset_ = 0;
  bool behind_ = false;  // More of the log is waiting to be sent.
  bool dropped_ = false;
  // Transfers run on their own threads, so that the lease keeps being renewed.
  std::future<absl::Status> download_;
  std::future<absl::Status> delivery_;
  std::atomic<bool> abandon_ = false;
  std::atomic<bool> upload_failing_ = false;
  bool delivered_ = false;
};

}  // namespace temper::daemon
