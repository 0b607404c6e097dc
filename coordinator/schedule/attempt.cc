#include "coordinator/schedule/attempt.h"

#include <cmath>

#include "common/clock.h"
#include "common/names.h"
#include "common/status.h"
#include "coordinator/schedule/fleet.h"

namespace temper {
namespace {

v1::Run Leased(v1::Run run, absl::Time end) {
  run.set_state(v1::RUN_STATE_RUNNING);
  run.mutable_attempt()->set_phase(v1::ATTEMPT_PHASE_RUNNING);
  *run.mutable_attempt()->mutable_lease_end() = ToTimestamp(end);
  return run;
}

v1::Run Failed(v1::Run run, v1::Failure failure, std::string_view reason) {
  run = Ended(std::move(run), v1::RUN_STATE_FAILED);
  run.mutable_outcome()->set_failure(failure);
  run.mutable_outcome()->set_reason(reason.empty() ? Explain(failure) : reason);
  return run;
}

// The fleet let the run down: it is queued again, or parked.
v1::Run Lost(v1::Run run, v1::Failure failure, std::string_view reason) {
  run.set_lost_attempts(run.lost_attempts() + 1);
  if (run.lost_attempts() < kMaxLostAttempts) {
    return Ended(std::move(run), v1::RUN_STATE_QUEUED);
  }
  return Failed(std::move(run), failure, reason);
}

// Keeps the part of the report's log that is new. A repeat adds nothing.
bool AppendLog(const v1::Report& report, v1::Run& run, Decision& decision) {
  const int64_t known =
      run.log_bytes() - run.attempt().log_start() - report.log_offset();
  if (known < 0 || known >= std::ssize(report.log())) return false;
  decision.change.logs.push_back(
      {run.id(), run.log_bytes(), report.log().substr(known)});
  run.set_log_bytes(run.log_bytes() + report.log().size() - known);
  return true;
}

void Finish(v1::Run run, const v1::Result& result, Decision& decision) {
  const v1::TaskSpec& task =
      decision.state.campaigns().at(run.campaign()).task();
  v1::Outcome outcome = result.outcome();
  for (const auto& [name, value] : result.outcome().metrics()) {
    if (!std::isfinite(value)) outcome.mutable_metrics()->erase(name);
  }
  v1::Failure failure = outcome.failure();
  if (failure == v1::FAILURE_UNSPECIFIED) {
    if (outcome.scorer_version() != task.scorer_version()) {
      failure = v1::FAILURE_INFRASTRUCTURE;
      outcome.set_reason("the worker has another version of the scorer");
    } else if (!outcome.has_score() || !std::isfinite(outcome.score())) {
      failure = v1::FAILURE_SCORER;
    }
  }
  if (failure != v1::FAILURE_UNSPECIFIED && failure != v1::FAILURE_SCORER &&
      !IsRecipeFault(failure)) {
    decision.Put(Lost(run, v1::FAILURE_INFRASTRUCTURE, outcome.reason()));
    return;
  }
  *run.mutable_outcome() = outcome;
  if (failure != v1::FAILURE_UNSPECIFIED) {
    run.mutable_outcome()->clear_score();
    decision.Put(Failed(run, failure, outcome.reason()));
    return;
  }
  decision.change.details[run.id()] = result.detail();
  decision.Put(Ended(run, v1::RUN_STATE_SCORED));
  if (run.pr() != 0 && run.split() == v1::SPLIT_PUBLIC) {
    decision.Queue(run.campaign(), run.pr(), v1::SPLIT_HELDOUT, 0,
                   ForcedGpus(run));
  }
}

}  // namespace

bool IsRecipeFault(v1::Failure failure) {
  return failure == v1::FAILURE_DIVERGED || failure == v1::FAILURE_REFUSED;
}

v1::Run Ended(v1::Run run, v1::RunState state) {
  run.set_state(state);
  run.clear_progress();
  if (run.has_attempt()) {
    run.mutable_attempt()->set_phase(v1::ATTEMPT_PHASE_ENDED);
  }
  return run;
}

bool HoldsRun(const v1::Run& run, int number) {
  return run.has_attempt() && run.attempt().number() == number &&
         run.attempt().phase() != v1::ATTEMPT_PHASE_ENDED;
}

int GrantAttempt(const std::string& worker, absl::Duration lease,
                 Decision& decision) {
  const std::optional<Slot> slot = NextRunFor(decision.state, worker);
  if (!slot) return 0;
  v1::Run run = Leased(*slot->run, decision.now + lease);
  v1::Attempt& attempt = *run.mutable_attempt();
  attempt.set_number(attempt.number() + 1);
  attempt.set_worker(worker);
  attempt.set_log_start(run.log_bytes());
  attempt.mutable_gpus()->Assign(slot->gpus.begin(), slot->gpus.end());
  attempt.set_recompute(slot->recompute);
  decision.Put(run);
  return run.id();
}

bool AcceptReport(const std::string& worker, const v1::Report& report,
                  absl::Duration lease, Decision& decision) {
  const auto found = decision.state.FindRun(report.attempt().run());
  if (!found.ok() || !HoldsRun(**found, report.attempt().number()) ||
      (*found)->attempt().worker() != worker) {
    return false;
  }
  // An overdue attempt may come back: hours of training beat a fresh start.
  const bool revived = (*found)->attempt().phase() == v1::ATTEMPT_PHASE_OVERDUE;
  v1::Run run = Leased(**found, decision.now + lease);
  if (revived) run.set_lost_attempts(run.lost_attempts() - 1);
  const bool logged = AppendLog(report, run, decision);
  if (report.has_result()) {
    Finish(std::move(run), report.result(), decision);
    return false;
  }
  *run.mutable_progress() = report.progress();
  if (revived) {
    decision.Put(run);
  } else {
    (logged ? decision.change.runs : decision.change.renewed).push_back(run);
  }
  return true;
}

void ReleaseWorker(const std::string& worker, Decision& decision) {
  for (const v1::Run* run : RunsOfWorker(decision.state, worker)) {
    decision.Put(Ended(*run, v1::RUN_STATE_QUEUED));
  }
  decision.change.workers_gone.push_back(worker);
}

void ExpireLeases(Decision& decision) {
  for (const int id : decision.state.running()) {
    const v1::Run& held = decision.state.runs().at(id);
    if (decision.now < ToTime(held.attempt().lease_end())) continue;
    v1::Run run = Lost(held, v1::FAILURE_WORKER_LOST, "");
    if (IsActive(run)) {
      run.mutable_attempt()->set_phase(v1::ATTEMPT_PHASE_OVERDUE);
    }
    decision.Put(run);
  }
}

void RenewAllLeases(absl::Duration lease, Decision& decision) {
  for (const int id : decision.state.running()) {
    decision.change.renewed.push_back(
        Leased(decision.state.runs().at(id), decision.now + lease));
  }
}

void FailWithoutBaseline(Decision& decision) {
  const State& state = decision.state;
  for (const auto& [name, campaign] : state.campaigns()) {
    for (const v1::Run* base : state.RunsOf(name, 0)) {
      if (base->state() != v1::RUN_STATE_FAILED) continue;
      for (const auto& [rank, id] : state.queued()) {
        const v1::Run& run = state.runs().at(id);
        if (state.BaselineFor(run) != base) continue;
        decision.Put(Failed(run, v1::FAILURE_NO_BASELINE,
                            absl::StrCat(Explain(v1::FAILURE_NO_BASELINE), ": ",
                                         base->outcome().reason())));
      }
    }
  }
}

}  // namespace temper
