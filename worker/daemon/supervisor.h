// One attempt on a worker, from its runner's start to its acknowledged result.
#pragma once

#include <atomic>
#include <future>
#include <optional>

#include "common/runner_process.h"
#include "worker/daemon/link.h"

namespace temper {

// Not thread-safe. Destroying it kills the runner and wipes the run's folder,
// which may hold secrets.
class Supervisor {
 public:
  // A runner that cannot start becomes the attempt's result.
  Supervisor(v1::Assignment assignment, RunnerProcess::Options runner,
             const Link& link);
  ~Supervisor();

  // Whether there is a result to report.
  bool HasEnded();

  // The result comes only once the log and the weights have reached the
  // coordinator.
  v1::Report News();

  // The coordinator wants no more of this attempt.
  void Drop();

  // The coordinator has stored `report`.
  void Acknowledge(const v1::Report& report);

  const v1::AttemptId& id() const { return assignment_.attempt(); }

 private:
  bool WeightsDelivered();

  v1::Assignment assignment_;
  Path folder_;
  const Link& link_;
  std::optional<RunnerProcess> runner_;
  std::optional<v1::Result> result_;
  int64_t log_offset_ = 0;
  // On a thread of its own, so that the lease is renewed meanwhile.
  std::future<absl::Status> upload_;
  std::atomic<bool> abandon_ = false;
  bool uploaded_ = false;
  absl::Time next_upload_;
};

}  // namespace temper
