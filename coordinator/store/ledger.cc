#include "coordinator/store/ledger.h"

#include "common/status.h"
#include "coordinator/schedule/attempt.h"
#include "coordinator/schedule/fleet.h"

namespace temper {

absl::StatusOr<std::unique_ptr<Ledger>> Ledger::Open(
    std::unique_ptr<Store> store, const Clock& clock, absl::Duration lease) {
  ASSIGN_OR_RETURN(const Change stored, store->Load());
  std::unique_ptr<Ledger> ledger(new Ledger(std::move(store), clock, lease));
  ledger->state_.Apply(stored);
  Decision renewal(ledger->state_, clock.Now());
  RenewAllLeases(lease, renewal);
  RETURN_IF_ERROR(ledger->Commit(renewal));
  return ledger;
}

absl::Status Ledger::Update(
    const std::function<absl::Status(Decision&)>& decide) {
  const absl::MutexLock lock(mutex_);
  const absl::Time now = clock_.Now();
  for (const auto settle : {ExpireLeases, FailWithoutBaseline}) {
    Decision decision(state_, now);
    settle(decision);
    RETURN_IF_ERROR(Commit(decision));
  }
  Decision decision(state_, now);
  RETURN_IF_ERROR(decide(decision));
  return Commit(decision);
}

absl::Status Ledger::Tick() {
  return Update([&](Decision& decision) {
    NoteSilentWorkers(lease_, decision);
    return absl::OkStatus();
  });
}

int64_t Ledger::cursor() const {
  return Read([](const State& state) { return state.last_cursor(); });
}

void Ledger::AwaitEvent(int64_t cursor, absl::Duration timeout) const {
  const auto newer = [&] { return state_.last_cursor() > cursor; };
  const absl::ReaderMutexLock lock(mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&newer), timeout);
}

absl::Status Ledger::Commit(const Decision& decision) {
  RETURN_IF_ERROR(store_->Commit(decision.change));
  state_.Apply(decision.change);
  return absl::OkStatus();
}

}  // namespace temper
