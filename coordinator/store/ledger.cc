#include "coordinator/store/ledger.h"

#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/schedule/attempt.h"
#include "coordinator/schedule/campaign.h"
#include "coordinator/schedule/fleet.h"
#include "coordinator/schedule/placement.h"

namespace temper::coordinator {
namespace {

// Adapts a step that cannot fail.
template <typename Step>
auto Always(Step step) {
  return [step](Decision& decision) {
    step(decision);
    return absl::OkStatus();
  };
}

}  // namespace

absl::StatusOr<std::unique_ptr<Ledger>> Ledger::Open(
    std::unique_ptr<Store> store, const Clock& clock, Policy policy) {
  std::unique_ptr<Ledger> ledger(new Ledger(std::move(store), clock, policy));
  {
    const absl::MutexLock lock(ledger->mutex_);
    RETURN_IF_ERROR(ledger->Load());
  }
  return ledger;
}

absl::Status Ledger::Load() {
  ASSIGN_OR_RETURN(state_, store_->Load());
  loaded_ = clock_.Now();
  failure_ = absl::OkStatus();
  return Commit(Always(RenewAllLeases));
}

// The failed write may have reached the disk, so reload the state from there.
absl::Status Ledger::Recover() {
  const absl::MutexLock lock(mutex_);
  if (failure_.ok() || clock_.Now() < next_recovery_) return failure_;
  next_recovery_ = clock_.Now() + absl::Seconds(1);
  RETURN_IF_ERROR(store_->Reopen());
  return Load();
}

absl::Status Ledger::Update(
    const std::function<absl::Status(Decision&)>& decide) {
  const absl::MutexLock lock(mutex_);
  RETURN_IF_ERROR(Commit(Always(ExpireLeases)));
  RETURN_IF_ERROR(Commit(Always(FailWithoutBaseline)));
  return Commit(decide);
}

absl::Status Ledger::Tick() {
  RETURN_IF_ERROR(Recover());
  std::vector<std::string> names;
  RETURN_IF_ERROR(Update(Always([&](Decision& decision) {
    NoteSilentWorkers(decision);
    for (const auto& [name, campaign] : decision.state.campaigns()) {
      if (!campaign.final().has_end_time()) names.push_back(name);
    }
  })));
  for (const std::string& name : names) {
    RETURN_IF_ERROR(Update(Always([&](Decision& decision) {
      mutex_.AssertHeld();
      const v1::Campaign& campaign = state_.campaigns().at(name);
      AdvanceCampaign(campaign, DevicesForFinal(campaign, decision.now),
                      decision);
    })));
  }
  return absl::OkStatus();
}

// Uses the recent peak capacity, because closing cannot be undone and capacity
// dips briefly while workers reconnect, restart or are in quarantine.
int Ledger::DevicesForFinal(const v1::Campaign& campaign, absl::Time now) {
  if (!campaign.has_deadline()) return 0;
  const int devices = CapacityFor(state_, campaign, now).for_secrets;
  auto& [most, when] = peaks_[campaign.name()];
  if (devices >= most || now - when > absl::Minutes(10)) {
    most = devices;
    when = now;
  }
  return now - loaded_ < policy_.lease / 3 ? 0 : most;
}

void Ledger::RecordBackgroundError(const std::string& key,
                                   const absl::Status& status) {
  const absl::MutexLock lock(mutex_);
  state_.Apply({.troubles = {{key, Printable(status.message())}}});
}

int64_t Ledger::cursor() const {
  return Read([](const State& state) { return state.last_cursor(); });
}

absl::Time Ledger::loaded() const {
  const absl::ReaderMutexLock lock(mutex_);
  return loaded_;
}

absl::Status Ledger::health() const {
  const absl::ReaderMutexLock lock(mutex_);
  return failure_;
}

void Ledger::AwaitEvent(int64_t cursor, absl::Duration timeout) const {
  const auto newer = [&] {
    mutex_.AssertReaderHeld();
    return state_.last_cursor() > cursor;
  };
  const absl::ReaderMutexLock lock(mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&newer), timeout);
}

absl::Status Ledger::Commit(
    const std::function<absl::Status(Decision&)>& decide) {
  RETURN_IF_ERROR(failure_);
  Decision decision(state_, policy_, clock_.Now());
  RETURN_IF_ERROR(decide(decision));
  failure_ = store_->Commit(decision.change);
  RETURN_IF_ERROR(failure_);
  state_.Apply(decision.change);
  if (on_work_ && !decision.change.events.empty() && !state_.queue().empty()) {
    on_work_();
  }
  return absl::OkStatus();
}

}  // namespace temper::coordinator
