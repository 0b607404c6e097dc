// The life of one attempt at a run:
//
//   running --lease over--> overdue --another attempt granted--> gone
//   running or overdue --report-----> running
//   running or overdue --result, cancel, or its worker leaves--> ended
#pragma once

#include <string>

#include "coordinator/schedule/decision.h"
#include "temper/v1/worker_service.pb.h"

namespace temper {

// A worker reports twice a second, so this forgives a long pause.
inline constexpr absl::Duration kDefaultLease = absl::Seconds(30);

// After this many attempts are lost, a run fails and waits for `temper retry`.
inline constexpr int kMaxLostAttempts = 3;

// Whether the same recipe would fail the same way again.
bool IsRecipeFault(v1::Failure failure);

// `run` in a state other than running, with its attempt over.
v1::Run Ended(v1::Run run, v1::RunState state);

// Whether attempt `number` may still report on `run`.
bool HoldsRun(const v1::Run& run, int number);

// Grants `worker` the next run that it has room for. Returns its id, or 0.
int GrantAttempt(const std::string& worker, absl::Duration lease,
                 Decision& decision);

// Takes in a worker's report. Returns whether the attempt should go on. The
// held-out run is queued in the same change that scores the public one.
bool AcceptReport(const std::string& worker, const v1::Report& report,
                  absl::Duration lease, Decision& decision);

// Queues a leaving worker's runs again, without counting the attempts as lost.
void ReleaseWorker(const std::string& worker, Decision& decision);

// Queues again, or fails, every run whose lease is over.
void ExpireLeases(Decision& decision);

// For a restart: the workers could not renew while the coordinator was down.
void RenewAllLeases(absl::Duration lease, Decision& decision);

// Fails the queued runs whose base model could not be measured.
void FailWithoutBaseline(Decision& decision);

}  // namespace temper
